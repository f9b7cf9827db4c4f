"""Errors that a user is meant to read. Each carries the exit status of the command that it ends."""

import errno
import os


class GfxforgeError(Exception):
    """Work that failed: `message` names the cause and `fix` says what to do."""

    status = 1

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix


class InputError(GfxforgeError):
    """An argument or a file of the user's is wrong."""

    status = 2


class NotValidatedError(GfxforgeError):
    """There was nothing to validate on, which is neither a pass nor a failure."""

    status = 3


class DiskFullError(GfxforgeError):
    """A disk or a quota ran out."""


_OUT_OF_SPACE = {errno.ENOSPC: "the disk is full", errno.EDQUOT: "the disk quota is used up"}


def disk_full(output: str, where: object) -> DiskFullError | None:
    """The error to raise if another program's `output` says that space ran out."""
    for number, cause in _OUT_OF_SPACE.items():
        if os.strerror(number).lower() in output.lower():
            return DiskFullError(
                f"{cause} ({os.strerror(number)}) while writing {where}.",
                "Free some space, or put the output and GFXFORGE_CACHE on a larger disk, and run it again.",
            )
    return None


def from_os_error(error: OSError) -> GfxforgeError:
    where = error.filename2 or error.filename
    if full := disk_full(str(error), where or "a file"):
        return full
    cause = f"{where}: {error.strerror}." if where else f"{error}."
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return InputError(cause, "Check its owner and permissions, and those of the folders above it.")
    if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG):
        return InputError(cause, "Check the path.")
    return GfxforgeError(cause)
