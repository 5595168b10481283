"""A new file that appears whole or not at all."""

import contextlib
import enum
import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from ..console.failure import Failure
from ..console.terminal import complain
from . import system
from .access import copy_access
from .margins import are_equal, bytes_of

WRITE_BEHIND_BYTES = 16 << 20
HIDDEN_NAMES = ".h5warp-*.part"


class IfExists(enum.Enum):
    REFUSE = enum.auto()
    REPLACE = enum.auto()
    ACCEPT_SAME = enum.auto()  # If it has the very bytes that the new one has.


class Draft(io.FileIO):
    """The file until it is complete. It has no name if the file system allows, so it cannot be left behind.

    HDF5 may crash when it closes a file after a write has failed or been interrupted. So it never learns of
    either: they end the process on the spot.
    """

    def __init__(self, path: Path, permissions: int) -> None:
        self.path = path
        self._handed_over = self._unsent = 0
        self.hidden_path = path.with_name(HIDDEN_NAMES.replace("*", os.urandom(6).hex()))
        self.unnamed_path: Path | None = None
        try:
            descriptor, self.unnamed_path = system.open_unnamed(path.parent, permissions)
        except OSError:
            descriptor = os.open(self.hidden_path, os.O_CREAT | os.O_EXCL | os.O_RDWR, permissions)
        super().__init__(descriptor, "r+")

    @property
    def present_path(self) -> Path:
        return self.unnamed_path or self.hidden_path

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.abandon(why_unwritable(self.path, error))
        self._unsent += len(whole)
        if self._unsent >= WRITE_BEHIND_BYTES:
            self._start_writing_out()
        return len(whole)

    def _start_writing_out(self) -> None:
        """So that the disk works while the cores do, and little is left for the last fsync."""
        start, self._handed_over, self._unsent = self._handed_over, os.fstat(self.fileno()).st_size, 0
        system.start_writing_out(self.fileno(), start, self._handed_over - start)

    def clear(self) -> None:
        self._handed_over = self.truncate(self.seek(0))

    def take_access_of(self, original: Path) -> list[str]:
        """Returns warnings."""
        return list(copy_access(original, self.hidden_path if sys.platform == "win32" else self.fileno()))

    def equals(self, other: Path) -> bool:
        return are_equal(bytes_of(self.present_path), bytes_of(other))

    def truncate(self, size: int | None = None) -> int:
        with self._abandoning_on_error():
            return super().truncate(size)

    def readinto(self, buffer: Any) -> int:
        """HDF5 expects zeros beyond the end."""
        view = memoryview(buffer).cast("B")
        with self._abandoning_on_error():
            count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)
        return len(view)

    @contextlib.contextmanager
    def _abandoning_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.abandon(why_unwritable(self.path, error))

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.close()  # Windows cannot delete or rename an open file.
        self.hidden_path.unlink(missing_ok=True)

    def abandon(self, message: str, by_signal: int | None = None) -> NoReturn:
        try:
            self.discard()
            complain(message)
        finally:
            if by_signal:  # So that a shell's loop over files ends too.
                signal.signal(by_signal, signal.SIG_DFL)
                signal.raise_signal(by_signal)
            os._exit(1)

    def publish(self, replace: bool) -> None:
        if self.unnamed_path:
            system.give_name(self.unnamed_path, self.hidden_path if replace else self.path)
        self.close()
        if replace:
            self.hidden_path.replace(self.path)
        elif not self.unnamed_path:
            rename_unless_taken(self.hidden_path, self.path)
        system.sync_folder(self.path.parent)


def rename_unless_taken(old: Path, new: Path) -> None:
    try:
        os.link(old, new)
    except OSError:  # Also where there are no hard links.
        if os.path.lexists(new):
            raise FileExistsError(errno.EEXIST, "") from None
        old.rename(new)


def why_unwritable(path: Path, error: OSError) -> str:
    if error.errno == errno.EEXIST:
        return f"{path} exists; choose another name, or replace it with --force"
    if error.errno == errno.ENOENT:
        return f"the folder {path.parent} does not exist; create it first"
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return f"{path} was not written: {error.strerror}; {'make room, or ' * is_full}choose another place"


@contextlib.contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(why_unwritable(path, error)) from error


@contextlib.contextmanager
def abandoning_on_signals(draft: Draft) -> Iterator[None]:
    def handle(number: int, _frame: object) -> None:
        draft.abandon(f"interrupted; {draft.path} was not written", number)

    may_handle = threading.current_thread() is threading.main_thread()
    heeded = [
        each for each in system.ENDING_SIGNALS if may_handle and signal.getsignal(each) != signal.SIG_IGN
    ]
    previous = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def new_file(path: Path, source: Path, if_exists: IfExists) -> Iterator[Draft]:
    """Others may do no more with it than with `source`."""
    with explaining(path):
        if path.exists() and path.samefile(source):
            raise Failure(
                f"{path} is the input itself; choose another name, and replace the input afterwards"
            )
        if path.exists() and not path.is_file():
            raise Failure(f"{path} is {'a folder' if path.is_dir() else 'no ordinary file'}; name a new file")
        if os.path.lexists(path) and if_exists is IfExists.REFUSE:
            raise FileExistsError(errno.EEXIST, "")
        draft = Draft(path.resolve() if path.is_symlink() else path, source.stat().st_mode & 0o666 | 0o600)
    with draft:
        try:
            with abandoning_on_signals(draft):
                yield draft
                with explaining(path):
                    system.sync(draft.fileno())  # The original may be deleted next.
            with explaining(path):
                if not (if_exists is IfExists.ACCEPT_SAME and path.exists() and draft.equals(path)):
                    draft.publish(if_exists is IfExists.REPLACE)
        finally:
            draft.discard()
