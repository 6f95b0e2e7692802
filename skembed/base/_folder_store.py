"""A private folder that the worker processes of one parent share."""

import atexit
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from skembed.base._store import Store


class FolderStore(Store):
    """A file for each entry. Claims are the system's file locks, which end with their process."""

    def __init__(self, parent: int) -> None:
        self.path = _folder_of(parent)
        with suppress(FileExistsError):
            self.path.mkdir(mode=0o700)
            _remove_orphans(self.path.parent)
        if not _is_private(self.path):
            raise PermissionError(f"{self.path} is not a folder that only this user can open.")

    @staticmethod
    def exists(parent: int) -> bool:
        return _folder_of(parent).exists()

    @contextmanager
    def claim(self, key: str) -> Iterator[bool]:
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.path / f"{key}.lock", timeout=0))
                is_mine = True
            except Timeout:
                is_mine = False
            yield is_mine

    def read(self, key: str) -> bytes | None:
        return self.read_note(f"{key}.fit")

    def write(self, key: str, data: bytes, max_bytes: int) -> None:
        with self._replacing(f"{key}.fit") as draft:
            self.trim(max_bytes - len(data))
            draft.write_bytes(data)

    def sizes(self) -> dict[str, int]:
        found = []
        for path in self.path.glob("*.fit"):
            with suppress(FileNotFoundError):
                status = path.stat()
                found.append((status.st_mtime_ns, path.stem, status.st_size))
        return {key: size for _, key, size in sorted(found)}

    def remove(self, key: str) -> None:
        (self.path / f"{key}.fit").unlink(missing_ok=True)

    def read_note(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None

    def write_note(self, name: str, data: bytes) -> None:
        with self._replacing(name) as draft:
            draft.write_bytes(data)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        # All writers take turns at one draft, so the next one clears up after one that was killed.
        draft = self.path / "draft"
        with FileLock(self.path / "draft.lock"):
            try:
                yield draft
                draft.replace(self.path / name)
            finally:
                draft.unlink(missing_ok=True)


def _prefix() -> str:
    # Containers may share a folder for temporary files, but cannot see each other's processes.
    try:
        return f"skembed-fits-{os.stat('/proc/self/ns/pid').st_ino}"
    except OSError:
        return "skembed-fits-0"


def _folder_of(pid: int) -> Path:
    # The start tells a process from a later one with its number. Linux counts it from the boot.
    started = psutil.Process(pid).create_time() - (psutil.boot_time() if psutil.LINUX else 0)
    return Path(tempfile.gettempdir(), f"{_prefix()}-{pid}-{round(100 * started)}")


def _is_private(path: Path) -> bool:
    status = path.lstat()
    if not hasattr(os, "geteuid"):  # on Windows, each user has a folder for temporary files
        return stat.S_ISDIR(status.st_mode)
    is_closed = not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and is_closed


def _remove_orphans(root: Path) -> None:
    """Remove the folders of parents that were killed before they could."""
    for path in root.glob(f"{_prefix()}-*-*"):
        with suppress(OSError, ValueError):
            if _is_private(path) and not psutil.pid_exists(int(path.name.split("-")[3])):
                shutil.rmtree(path)


@atexit.register
def _remove_own() -> None:
    with suppress(OSError, psutil.Error):
        if _is_private(path := _folder_of(os.getpid())):
            shutil.rmtree(path)
