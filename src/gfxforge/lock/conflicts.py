"""Failures of a lock that lie in what was asked for, as opposed to the network or the disk."""

from collections.abc import Mapping, Sequence

from gfxforge.core.errors import GfxforgeError


def the_chain(names: Sequence[str]) -> str:
    return f"The chain is {' -> '.join(names)}."


class ConflictError(GfxforgeError):
    """The requirements cannot all be met in one variant."""


class CudaOnlyError(ConflictError):
    def __init__(self, message: str, fix: str, name: str, chain: Sequence[str]) -> None:
        super().__init__(f"{message}\n  {the_chain(chain)}", fix)
        self.name, self.chain = name, chain


class PypiConflictError(ConflictError):
    def __init__(self, message: str, fix: str = "", brought: tuple[str, ...] = ()) -> None:
        super().__init__(message, fix)
        self.brought = brought  # the distributions in it that conda brings


class SuppliedError(ConflictError):
    """A distribution is wanted from a URL or a private index, and a conda package brings it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"conda supplies {name}.")
        self.name = name


class CpuBuildError(ConflictError):
    """A package for CUDA can be had for the CPU alone, and the env has not accepted that."""

    def __init__(self, name: str, for_cpu: str, why: str) -> None:
        super().__init__(
            f"{name} is CUDA-only, and in its place there is only {for_cpu}, which runs on the CPU.\n  {why}",
            f"To take that, add `accept_cpu: [{name}]` to the env.",
        )
        self.name = name


class UnportableError(ConflictError):
    def __init__(self, name: str, cause: str, chain: Sequence[str] = ()) -> None:
        super().__init__(
            f"{name} cannot be ported: {cause}" + f"\n  {the_chain(chain)}" * (len(chain) > 1),
            f"If the project runs without it, add `exclude: [{name}]` to the env.\n"
            f'If it has a fork for ROCm, add `overrides: ["{name} @ git+URL"]`.',
        )


class GlibcError(ConflictError):
    def __init__(self, what: str, needed: str, served: str) -> None:
        super().__init__(
            f"{what} needs glibc {needed}, and the env is for {served}.",
            f'Add `glibc: "{needed}"` to the env, if `ldd --version` shows at least that on every node.',
        )
        self.what, self.needed = what, needed


class NoWheelError(ConflictError):
    """Releases are older than the stack's Python, and would have to be compiled for it."""

    def __init__(self, message: str, releases: Mapping[str, str]) -> None:
        super().__init__(message)
        self.releases = releases
