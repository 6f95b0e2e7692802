"""Save and load graphs and estimators, without pickle."""

import json
import math
import mmap
import struct
import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np

import skembed
from skembed._stored import FORMAT
from skembed._utils.files import FilePath, atomic_write
from skembed._utils.rules import NONE, one_of
from skembed.io._codec import Decoder, Encoder

_MANIFEST = "skembed.json"
# Vectorised sums round by where an array starts. NumPy pads its own header to this too.
_ALIGNMENT = 64
# A member's header in a ZIP archive, which ends with the lengths of its name and extra fields.
_HEADER = struct.Struct("<26xHH")
_ZIP64_BYTES = 20
# An extra field's id and length, and the id that Android's zipalign gives to padding.
_FIELD, _PADDING = struct.Struct("<HH"), 0xD935


def save(obj: Any, path: FilePath) -> None:
    """Write a graph or an estimator to a file that loads without running code.

    Parameters
    ----------
    obj : Graph, or any of our estimators except ``KNeighborsGraph``
        Node ids must be text, numbers, dates, bytes, UUIDs or tuples of those, and
        ``callbacks`` must be None.
    path : path-like
        Replaced only once the new file is complete. What is mapped from the old one stays whole.
    """
    if not isinstance(obj, skembed.Graph) and not hasattr(obj, "get_params"):
        raise TypeError(f"save(obj, path) takes a Graph or an estimator. Got {type(obj).__name__}.")
    encode = Encoder()
    content = encode(obj, "the object")
    manifest = {"format": FORMAT, "written_by": skembed.__version__, "content": content}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest))
        for number, array in enumerate(encode.arrays):
            entry = _aligned_entry(f"{number}.npy", file.tell())
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def _aligned_entry(name: str, position: int) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    gap = -(position + _HEADER.size + len(name) + _FIELD.size + _ZIP64_BYTES) % _ALIGNMENT
    entry.extra = _FIELD.pack(_PADDING, gap) + bytes(gap)
    return entry


def load(path: FilePath, *, mmap_mode: Literal["r"] | None = None) -> Any:
    """Read a graph or an estimator that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path-like
    mmap_mode : {None, "r"}, default=None
        With "r" the arrays are mapped read-only, so that processes share one copy, and their
        checksums are not verified. While the result is in use, the file may be replaced, as
        `save` does, but not written into.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skembed import Graph, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(Graph([[0, 1], [1, 0]]), pathlib.Path(folder, "graph.skembed"))
    ...     load(pathlib.Path(folder, "graph.skembed"))
    Graph(2 nodes, 1 edges, 0 attributes)
    """
    (NONE | one_of("r")).check("mmap_mode", mmap_mode)
    path = Path(path).expanduser()
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(archive, path.stat().st_size)
                manifest = json.loads(archive.read(_MANIFEST))
                version, release = manifest["format"], manifest["written_by"]
                if version <= FORMAT:
                    mapped = mmap_mode and mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    return _read_content(archive, manifest, mapped)
        except MemoryError:
            raise
        except Exception as error:  # damage shows as almost any kind of error
            raise ValueError(f"{path} is damaged, or not a skembed file: {error!r}") from error
    raise ValueError(
        f"{path} has format {version}, from skembed {release}. This release reads formats up to "
        f"{FORMAT}: upgrade skembed."
    )


def _read_content(
    archive: zipfile.ZipFile, manifest: dict[str, Any], mapped: mmap.mmap | None
) -> Any:
    unread = set(archive.namelist()) - {_MANIFEST}
    decode = Decoder(
        lambda number: _read_array(archive, number, unread, mapped),
        manifest["format"],
        is_mapped=mapped is not None,
    )
    content = decode(manifest["content"])
    if unread:
        raise ValueError(f"the arrays {sorted(unread)[:5]} are left over")
    return content


def _check_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    """Nothing is compressed, so loading takes about as much memory as the file is large."""
    members = archive.infolist()
    is_stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
    if not is_stored or sum(member.file_size for member in members) > file_size:
        raise ValueError("the archive is compressed, or claims more than it holds")


def _read_array(
    archive: zipfile.ZipFile, number: int, unread: set[str], mapped: mmap.mmap | None
) -> np.ndarray:
    name = f"{number}.npy"
    unread.remove(name)
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size:
            raise ValueError(f"{name} does not have the size that it claims")
        if mapped is not None and math.prod(shape) * dtype.itemsize:
            header = archive.getinfo(name).header_offset
            start = header + _HEADER.size + sum(_HEADER.unpack_from(mapped, header)) + member.tell()
            if start % _ALIGNMENT == 0:  # earlier releases did not align
                values = np.frombuffer(mapped, dtype, math.prod(shape), start)  # refuses objects
                return values.reshape(shape, order="F" if is_fortran else "C")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
