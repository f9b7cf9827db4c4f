"""Failures of a lock that lie in what was asked for, as opposed to the network or the disk."""

from collections.abc import Mapping

from gfxforge.core.errors import GfxforgeError


class ConflictError(GfxforgeError):
    """The requirements cannot all be met in one variant."""


class CudaOnlyError(ConflictError):
    def __init__(self, message: str, fix: str = "", name: str = "") -> None:
        super().__init__(message, fix)
        self.name = name


class PypiConflictError(ConflictError):
    def __init__(self, message: str, fix: str = "", brought: tuple[str, ...] = ()) -> None:
        super().__init__(message, fix)
        self.brought = brought  # the distributions in it that conda brings


class SuppliedError(ConflictError):
    """A distribution is wanted from a URL or a private index, and a conda package brings it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"conda supplies {name}.")
        self.name = name


class NoWheelError(ConflictError):
    """Releases are older than the stack's Python, and would have to be compiled for it."""

    def __init__(self, message: str, releases: Mapping[str, str]) -> None:
        super().__init__(message)
        self.releases = releases
