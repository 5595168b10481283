"""Which files of a folder are done. It lies in the new folder until all are, so that a run can be resumed."""

import contextlib
import json
from pathlib import Path

from ..._origin import version_of
from ..console.failure import Failure
from .output import IfExists
from .system import delete_and_close, lock_at_once

NAME = ".h5warp-unfinished"


class Journal:
    def __init__(self, source: Path, target: Path, settings: str) -> None:
        self._source, self._target, self._settings = source, target, settings
        self._file = (target / NAME).open("a+", errors="replace")
        try:
            lock_at_once(self._file)
        except (BlockingIOError, PermissionError):
            raise Failure(f"another h5warp is writing to {target}; wait until it has ended") from None
        except OSError:  # Not every file system has locks.
            pass
        self._entries: dict[str, list[object]] = {}
        self._file.seek(0)
        for line in self._file:
            with contextlib.suppress(ValueError, TypeError):  # A kill may have cut the last one short.
                name, *entry = json.loads(line)
                self._entries[name] = entry

    def _entry_for(self, name: Path) -> list[object]:
        return [self._settings, [*version_of(self._target / name)], [*version_of(self._source / name)]]

    def way_to_write(self, name: Path, force: bool) -> IfExists | None:
        """None if it is done. A file is replaced without --force only if these settings made it."""
        entry = self._entries.get(str(name))
        if entry and (self._target / name).is_file():
            if entry == (now := self._entry_for(name)):
                return None
            force = force or entry[:2] == now[:2]
        return IfExists.REPLACE if force else IfExists.ACCEPT_SAME

    def add(self, name: Path) -> None:
        print(f"\n{json.dumps([str(name), *self._entry_for(name)])}", end="", file=self._file, flush=True)

    def close(self, is_finished: bool) -> None:
        if is_finished:
            delete_and_close(self._file)
        self._file.close()
