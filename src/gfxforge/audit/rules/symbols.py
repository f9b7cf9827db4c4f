"""Do its imports resolve against the PyTorch and the HIP runtime that are there?"""

import re
from collections.abc import Iterable, Iterator, Sequence

from gfxforge.audit.binary import Binary
from gfxforge.audit.demangle import qualified_name
from gfxforge.audit.libraries import TORCH_LIBRARY, TORCH_SYMBOL
from gfxforge.audit.package import PackageMetadata, lower_bound, release
from gfxforge.audit.rules.linkage import loadable
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some, some_symbols
from gfxforge.core.findings import Finding

_GPU_SIDE = re.compile(r"(c10|at)::(cuda|hip)::")
_REBUILD = (
    "Build it again against this PyTorch (pip install --no-build-isolation), or install the one it was built for."
)


def _imports(binary: Binary) -> list[str]:
    return [symbol.name for symbol in binary.elf.undefined if not symbol.weak and TORCH_SYMBOL.match(symbol.name)]


def _pytorch(subject: Subject) -> list[Binary]:
    libraries = subject.loader.libraries.items()
    return [subject.loader.binary(paths[0]) for name, paths in libraries if TORCH_LIBRARY.match(name)]


def _has_c10(libraries: Iterable[Binary]) -> bool:
    return any("libc10.so" in (library.name, library.elf.soname) for library in libraries)


def _unresolved(cases: Iterable[tuple[Binary, Sequence[Binary]]], against: str) -> Iterator[Finding]:
    """Each case is a binary, and the libraries that are loaded with it."""
    importers: dict[tuple[str, ...], list[str]] = {}
    pytorch: set[Binary] = set()
    for binary, libraries in cases:
        if missing := sorted(
            name for name in _imports(binary) if not any(name in library.exports for library in libraries)
        ):
            importers.setdefault(tuple(missing), []).append(binary.path)
            pytorch.update(library for library in libraries if TORCH_LIBRARY.match(library.name))
    exports = {name for library in pytorch for name in library.exports}
    for names, paths in importers.items():
        yield Finding.error(
            "undefined-symbol",
            f"{against} does not export {some_symbols(names)}, imported by {some(paths)}. "
            f"{_likely_cause(names, exports)}",
            _REBUILD,
        )


def _likely_cause(missing: Sequence[str], exports: set[str]) -> str:
    names = {qualified_name(symbol) for symbol in missing} - {""}
    last_parts = re.compile("|".join(re.escape(name.rpartition("::")[2]) for name in names))  # a quick first pass
    twins = sorted(symbol for symbol in filter(last_parts.search, exports) if qualified_name(symbol) in names)
    ours_new, theirs_new = (any("cxx11" in symbol for symbol in side) for side in (missing, twins))
    new, old = (missing, twins) if ours_new else (twins, missing)
    # The old ABI has its own string and list, and no tag on a function that returns one.
    untagged = {symbol.replace("B5cxx11", "") for symbol in new}
    if ours_new != theirs_new and any(re.search("Ss|Sb|St4list", symbol) or symbol in untagged for symbol in old):
        return (
            f"The C++ ABI differs: it was built with _GLIBCXX_USE_CXX11_ABI={int(ours_new)}, "
            f"and PyTorch with {int(theirs_new)}."
        )
    if any(map(_GPU_SIDE.match, names)) and not any(re.search(r"3c10(4cuda|3hip)", symbol) for symbol in exports):
        return "That is a CPU build of PyTorch."
    other = f", which has {some_symbols(twins[:1])}" if twins else ""
    return f"It was likely built for another version than this PyTorch{other}."


def torch_symbols(subject: Subject) -> Iterator[Finding]:
    cases = []
    for binary in filter(_imports, loadable(subject)):
        loaded = [subject.loader.binary(found.location) for _, _, found in subject.loader.closure(binary) if found]
        # Python has imported torch before it loads an extension, whatever that names as needed.
        libraries = [*loaded, *_pytorch(subject)]
        if _has_c10(libraries):
            cases.append((binary, libraries))
    return _unresolved(cases, "the installed PyTorch")


def hip_symbols(subject: Subject) -> Iterator[Finding]:
    for binary in loadable(subject):
        for name in binary.elf.needed:
            if name.startswith("libamdhip64") and (found := subject.loader.find(binary, name)):
                runtime = subject.loader.binary(found.location)
                imports = (symbol.name for symbol in binary.elf.undefined if (symbol.version or "").startswith("hip_"))
                if not runtime.problem and (missing := [symbol for symbol in imports if symbol not in runtime.exports]):
                    yield Finding.error(
                        "undefined-symbol",
                        f"{binary.path} imports what {subject.shown(found.location)} does not export: "
                        f"{some_symbols(missing)}. It was likely built for a newer ROCm.",
                        "Install the ROCm version that it was built for, or build it again.",
                    )


def _allows(extension: PackageMetadata, pytorch: PackageMetadata) -> bool:
    # gfx-runtime has the version of the PyTorch that it brings.
    names = (pytorch.name, "gfx-runtime") if pytorch.name == "pytorch" else (pytorch.name,)
    bounds = [(lower_bound(extension.depends[name]) or ())[:2] for name in names if name in extension.depends]
    return any(release(pytorch.version)[: len(bound)] == bound for bound in bounds)


def against_channel(subject: Subject, channel: Sequence[Subject]) -> Iterator[Finding]:
    """An extension against each PyTorch in its channel that its dependencies allow."""
    for other in channel:
        package = other.packages[0]
        if _allows(subject.packages[0], package) and _has_c10(libraries := _pytorch(other)):
            cases = ((binary, [*libraries, *subject.hosts]) for binary in loadable(subject))
            yield from _unresolved(cases, f"{package} {package.build}")


RULES = (torch_symbols, hip_symbols)
