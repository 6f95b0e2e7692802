"""Writing a file all at once or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

FilePath = str | os.PathLike[str]

_PREFIX = ".skembed-draft-"


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in ``parent``, and remove it afterwards.

    Its lock ends with its process, so the folders of killed runs can be told, and go first.
    """
    for files in parent.glob(f"{_PREFIX}*/files"):  # which is made only under the lock
        with suppress(OSError, NotImplementedError):  # it is in use, or not ours to remove
            with FileLock(files.with_name("lock"), timeout=0):
                shutil.rmtree(files)
            shutil.rmtree(files.parent)
    folder = parent / f"{_PREFIX}{secrets.token_hex(8)}"
    folder.mkdir()
    lock = FileLock(folder / "lock")
    try:
        with suppress(OSError, NotImplementedError):  # some file systems have no locks
            lock.acquire()
        (folder / "files").mkdir()
        yield folder / "files"
    finally:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that replaces ``path`` only once it is completely written."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: its folder does not exist.")
    with draft_folder(target.parent) as folder:
        with (draft := folder / target.name).open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
