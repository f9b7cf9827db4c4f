"""CUDA that no name or requirement shows: it is in a wheel's libraries."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gfxforge.audit.libraries import CUDA_LIBRARY, ROCM_LIBRARY
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import MAX_TEXT_BYTES
from gfxforge.core.progress import log
from gfxforge.formats import archive
from gfxforge.formats.elf import Image
from gfxforge.formats.region import Allowance, MalformedError, spooled
from gfxforge.formats.zips import open_zip
from gfxforge.pins.lockfile import PypiPin

_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_MODULE = re.compile(r"\.(cpython-[^/]*|abi3)\.so$")
_NAMED_FOR_NVIDIA = re.compile(r"cuda|gpu|nvidia|nccl|tensorrt|(?<![a-z])(cu\d|nv)", re.IGNORECASE)
_NVIDIA_CODE = (".nv_fatbin", "__nv_relfatbin")


@dataclass(frozen=True)
class _Library:
    path: str
    needed: Sequence[str]
    has_cuda_code: bool

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def links(self, *stems: str) -> bool:
        return any(name.startswith(stems) for name in self.needed)


def check(wheels: Sequence[tuple[PypiPin, Path]], env: str) -> None:
    """Raises for the wheels that cannot load without CUDA, and warns of those that would do without the GPU."""
    by_wheel = {pin: list(_libraries(file)) for pin, file in wheels}
    brought = {library.name for libraries in by_wheel.values() for library in libraries}
    broken = {}
    for pin, file in wheels:
        libraries = by_wheel[pin]
        lacking = _lacking(libraries, brought)
        serves_amd = any(ROCM_LIBRARY.match(name) for library in libraries for name in library.needed)
        if serves_amd:  # it chooses among its back ends, as bitsandbytes does
            continue
        if (essential := _essential(libraries, lacking)) and not _does_without(file, essential):
            broken[pin] = f"{pin.name} {pin.version} cannot load without CUDA: {essential} needs {lacking[essential]}."
        elif cuda := [library.path for library in libraries if library.has_cuda_code] or list(lacking):
            log.warning(
                "%s %s has CUDA code (%s), which no AMD GPU runs: it will use the CPU, or fail when asked for a GPU",
                pin.name,
                pin.version,
                cuda[0],
            )
    if broken:
        replacements = ", ".join(f'"{pin.name} @ URL"' for pin in broken)
        raise GfxforgeError(
            "\n".join(broken.values()),
            f"The prefix is untouched. Add one of these lines to envs/{env}.yaml, and run `gfxforge lock {env}`:\n"
            f"  exclude: [{', '.join(pin.name for pin in broken)}]\n"
            f"  overrides: [{replacements}]    # a ROCm or CPU build, or its source, which is then compiled here",
        )


def _libraries(wheel: Path) -> Iterator[_Library]:
    try:
        for member in archive.members(wheel, Allowance(wheel.stat().st_size)):
            # Triton ships every back end in each of its builds, and loads only the card's.
            if _LIBRARY.search(member.name) and member.size and "triton/backends/nvidia/" not in member.name:
                with spooled(member.chunks) as region, suppress(MalformedError):
                    image = Image(region)
                    needed = image.linking(lambda _: False).needed
                    yield _Library(member.name, needed, any(image.sections(_NVIDIA_CODE.__contains__)))
    except MalformedError as error:
        log.warning("%s was not checked for CUDA: %s", wheel.name, error)


def _lacking(libraries: Sequence[_Library], brought: set[str]) -> dict[str, str]:
    """The library of CUDA's that each one needs, itself or through another, and that no wheel brings."""
    lacking: dict[str, str] = {}
    while True:
        by_name = {posixpath.basename(path): cause for path, cause in lacking.items()}
        more = {
            library.path: by_name.get(name, name)
            for library in libraries
            for name in reversed(library.needed)
            if library.path not in lacking and (name in by_name or (CUDA_LIBRARY.match(name) and name not in brought))
        }
        if not more:
            return lacking
        lacking |= more


def _essential(libraries: Sequence[_Library], lacking: dict[str, str]) -> str | None:
    """One of those `lacking` that the package cannot be used without. A plug-in for CUDA is tried, and skipped."""
    needed = {name for library in libraries for name in library.needed}
    entries = [library.path for library in libraries if library.name not in needed]
    if entries and all(path in lacking for path in entries):
        return entries[0]
    # Beside a module that needs neither CUDA nor PyTorch, a library of operators is an add-on, as Open3D's is.
    stands_alone = any(
        _MODULE.search(library.path) and library.path not in lacking and not library.links("libtorch", "libc10")
        for library in libraries
    )
    for library in libraries:
        is_add_on = stands_alone and not _MODULE.search(library.path)
        for_cuda_torch = library.links("libtorch_cuda", "libc10_cuda") and not is_add_on
        is_plain_module = _MODULE.search(library.path) and not _NAMED_FOR_NVIDIA.search(library.path.partition("/")[2])
        if library.path in lacking and (for_cuda_torch or is_plain_module):
            return library.path
    return None


def _does_without(wheel: Path, library: str) -> bool:
    """Whether the package's __init__.py loads the library under a `try` that lets it fail, as torchao's does."""
    names = {"load_library", posixpath.basename(library).partition(".")[0]}
    with suppress(KeyError, SyntaxError, ValueError, RecursionError), open_zip(wheel) as members:
        tree = ast.parse(members.open(f"{library.partition('/')[0]}/__init__.py").read(MAX_TEXT_BYTES))
        for attempt in (node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers):
            gives_up = any(isinstance(node, ast.Raise) for handler in attempt.handlers for node in ast.walk(handler))
            if not gives_up and names & set(re.findall(r"\w+", " ".join(map(ast.unparse, attempt.body)))):
                return True
    return False
