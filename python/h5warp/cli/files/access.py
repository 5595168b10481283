"""Giving a copy the owner, group, permissions and extended attributes of its original."""

import contextlib
import ctypes
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

ACCESS_LIST = "system.posix_acl_access"

if sys.platform == "linux":

    def copy_extended_attributes(original: Path, copy: int | Path, has_group: bool) -> Iterator[str]:
        with contextlib.suppress(OSError):  # One that it has inherited from its folder.
            os.removexattr(copy, ACCESS_LIST)
        names: list[str] = []
        with contextlib.suppress(OSError):  # Not every file system has them.
            names = [name for name in os.listxattr(original) if name.startswith(("user.", "system."))]
        for name in names:
            try:
                if name == ACCESS_LIST and not has_group:
                    raise PermissionError(0, "it has another group")
                os.setxattr(copy, name, os.getxattr(original, name))
            except OSError as error:
                yield f"it could not get its original's extended attribute {name} ({error.strerror})"


if sys.platform == "win32":

    def copy_access(original: Path, copy: int | Path) -> Iterator[str]:
        """Its access list, and only by path. Yields a warning if that cannot be carried over."""
        system, access_list = ctypes.WinDLL("advapi32", use_last_error=True), 4  # DACL_SECURITY_INFORMATION
        security, size = ctypes.create_string_buffer(1 << 17), ctypes.c_uint32()  # A list has up to 64 KiB.
        if not (
            system.GetFileSecurityW(str(original), access_list, security, len(security), ctypes.byref(size))
            and system.SetFileSecurityW(str(copy), access_list, security)
        ):
            cause = ctypes.FormatError(ctypes.get_last_error())
            yield f"it could not get its original's permissions ({cause})"

else:

    def copy_access(original: Path, copy: int | Path) -> Iterator[str]:
        """Yields a warning for what cannot be carried over. Nobody gains a right by that."""
        status = original.stat()
        permissions, has_group = stat.S_IMODE(status.st_mode), True
        try:
            os.chown(copy, -1, status.st_gid)
        except OSError as error:
            if not (has_group := os.stat(copy).st_gid == status.st_gid):
                permissions &= ~(stat.S_IRWXG | stat.S_ISGID) | (permissions & stat.S_IRWXO) << 3
                yield f"it could not get its original's group, {status.st_gid} ({error.strerror}); use chgrp"

        if sys.platform == "linux":
            yield from copy_extended_attributes(original, copy, has_group)

        try:
            os.chown(copy, status.st_uid, -1)
        except OSError:  # Only root can give a file away.
            permissions &= ~stat.S_ISUID
        try:
            os.chmod(copy, permissions)
        except OSError as error:
            wanted = stat.filemode(permissions)
            yield f"it could not get its original's permissions, {wanted} ({error.strerror})"
