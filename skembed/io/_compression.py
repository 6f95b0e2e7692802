"""Pack and unpack files, as their suffix says."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from skembed._utils.limits import total_memory

_STREAMS: dict[str, Any] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}
DAMAGED = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def format_suffix(path: Path) -> str:
    """Return the suffix under any compression: ``.mtx`` for ``a.mtx.gz``."""
    is_packed = path.suffix.lower() in (*_STREAMS, ".zip")
    return Path(path.stem if is_packed else path).suffix.lower()


def read_bytes(path: Path) -> bytearray:
    """Return the unpacked content, unless it is too large to parse."""
    limit = total_memory() // 12  # parsing holds several copies
    suffix = path.suffix.lower()
    with _only_member(path) if suffix == ".zip" else _STREAMS.get(suffix, open)(path, "rb") as file:
        content = bytearray()
        # In pieces, since one read sets aside all that it may return.
        while piece := file.read(2**20):
            content += piece
            if max(len(content), path.stat().st_size) > limit:
                raise ValueError(f"it holds more than the {limit:,} bytes that fit in memory.")
    return content


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"the archive must hold one file. It holds {names[:10]}.")
        return archive.open(names[0])


@contextmanager
def compressing(file: IO[bytes], path: Path) -> Iterator[Any]:
    """Yield a stream that writes to ``file`` with the compression that ``path`` names."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(path.stem, "w", force_zip64=True) as member,
        ):
            yield member
    elif suffix == ".gz":
        # Left to itself, gzip would store the name of the draft.
        with gzip.GzipFile(path.name, "wb", compresslevel=6, fileobj=file) as stream:
            yield stream
    elif suffix in _STREAMS:
        with _STREAMS[suffix](file, "wb") as stream:
            yield stream
    else:
        yield file
