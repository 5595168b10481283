"""What Linux, macOS and Windows each do differently with files and processes."""

import contextlib
import errno
import os
import signal
import sys
from pathlib import Path
from typing import Final, TextIO

if sys.platform == "win32":
    import msvcrt

    ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    MOST_WORKERS = 60  # One call can wait for only a few more pipes.
else:
    import fcntl

    ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    MOST_WORKERS = sys.maxsize

# Windows cannot fork, and the libraries of macOS do not survive it.
if sys.platform == "linux":
    START_METHOD: Final = "fork"
else:
    START_METHOD: Final = "spawn"


def open_unnamed(folder: Path, permissions: int) -> tuple[int, Path]:
    """A new file's descriptor, and a path that leads to it while it is open."""
    if sys.platform != "linux":
        raise OSError(errno.ENOTSUP, "every file has a name here")
    descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, permissions)
    return descriptor, Path(f"/proc/self/fd/{descriptor}")


def give_name(unnamed: Path, path: Path) -> None:
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.link(unnamed, path.name, dst_dir_fd=folder)  # Only then does Python follow the link in /proc.
    finally:
        os.close(folder)


def start_writing_out(descriptor: int, start: int, size: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.posix_fadvise(descriptor, start, size, os.POSIX_FADV_DONTNEED)


def sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # Where that leaves the bytes in the drive's cache.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(path: Path) -> None:
    with contextlib.suppress(OSError):  # Not every file system can, and Windows never.
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def lock_at_once(file: TextIO) -> None:
    """Raises BlockingIOError or PermissionError if another process has the lock."""
    if sys.platform == "win32":
        file.seek(0)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def delete_and_close(file: TextIO) -> None:
    """In that order, so that its lock lasts; but Windows cannot delete an open file."""
    if sys.platform == "win32":
        file.close()
    os.unlink(file.name)
    file.close()
