"""The compilers that a project's build sees. Each compiles a translated copy of the source with the toolkit's."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ..hipcc import arguments, depfiles, hip, host, nvcc_flags, workspace
from ..hipcc.programs import run
from ..hipcc.toolkit import Toolkit
from ..hipcc.workspace import Workspace
from . import linking, queries, standards
from .mirror import PROJECT_VARIABLE, Mirror, Unit
from .names import VERSION_MACROS, Names

Compiler = Callable[[list[str]], None]

_INCLUDE = Path(__file__).with_name("include")
_FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_USES_PYTORCH = re.compile(r'#\s*include\s*[<"](torch|ATen|c10|THC)/')
# An installed package that compiles its kernels at import has its own headers there.
_OTHER_PACKAGE = re.compile(r"/site-packages/(?!(torch|numpy|pybind11|nanobind)/)")
_DEFINES_LERP = re.compile(r"\b(float|double)\s+lerp\s*\(")
# What nvcc lets pass, and clang does not.
_LENIENT = ("-Wno-c++11-narrowing", "-Wno-register", "-Wno-missing-template-arg-list-after-template-kw")
# `gfxforge check` sets it. A package would only grow by line tables.
LINE_TABLES_VARIABLE = "GFXFORGE_LINE_TABLES"


def nvcc(argv: list[str]) -> None:
    if not queries.answered_as_nvcc(argv):
        hipcc(argv)


def amdclang(argv: list[str]) -> None:
    """CMake's HIP language takes clang itself, and refuses hipcc."""
    toolkit = Toolkit.installed()
    if "--version" in argv or "-print-targets" in argv:
        run([*toolkit.hip_clang(), *argv])
    elif any("CMakeHIPCompiler" in word for word in argv):
        hip.main(argv)
    else:
        hipcc(argv)


def hipcc(argv: list[str]) -> None:
    if not argv or "--version" in argv:
        return hip.main(argv)
    # clang's OpenMP would be a second runtime beside PyTorch's. Its pragmas are then ignored.
    argv = [word for word in _without_lto(nvcc_flags.translate(argv)) if word not in ("-fopenmp", "--hip-link")]
    parsed = arguments.parse(argv)
    if {"-dlink", "--device-link"} & set(argv):
        return linking.nothing(Path(parsed.output or "a_dlink.o"))
    if not parsed.links or "--genco" in argv:
        for source in parsed.sources:
            _compile(hip.main, replace(parsed, sources=[source]))
        return None if parsed.sources else hip.main(argv)
    with tempfile.TemporaryDirectory(prefix="nvcc-") as scratch:
        objects = [f"{scratch}/{index}.o" for index in range(len(parsed.sources))]
        compiling, rest = linking.apart(parsed.flags)
        for source, output in zip(parsed.sources, objects, strict=True):
            _compile(hip.main, arguments.Arguments(compiling, [source], parsed.architectures, output, True))
        return linking.link([*objects, *rest, "-o", parsed.output or "a.out"])


def gcc(argv: list[str]) -> None:
    _host(host.gcc, argv)


def gxx(argv: list[str]) -> None:
    _host(host.gxx, argv)


def _without_lto(argv: list[str]) -> list[str]:
    """pybind11's CMake asks for it, and neither compiler's half-made objects can be linked with the other's."""
    return [word for word in argv if not re.fullmatch(r"-flto.*|-f(no-)?(fat-lto-objects|use-linker-plugin)", word)]


def _host(compiler: Compiler, argv: list[str]) -> None:
    argv = _without_lto(argv)
    parsed = arguments.parse(argv)
    if ("-x", "hip") in pairwise(argv):
        hipcc(argv)
    elif parsed.compile_only and len(parsed.sources) == 1 and "CMakeFiles/CMakeScratch" not in str(Path.cwd()):
        _compile(compiler, parsed)
    elif parsed.links and parsed.output and not parsed.sources:
        linking.link(argv)
    else:
        compiler(argv)


def _compile(compiler: Compiler, parsed: arguments.Arguments) -> None:
    toolkit, for_gpu = Toolkit.installed(), compiler is hip.main
    source = Path(os.path.abspath(parsed.sources[0]))  # noqa: PTH100 - it drops `..`, and keeps links
    flags, folders, forced = _sorted_out(parsed.flags, toolkit)
    unit = Unit.read(source, [path for _, path in folders], forced)
    with _workspace(toolkit, source) as space:
        mirror = Mirror(space, unit.knows_rocm)
        copy = mirror.write(unit, Names.of(toolkit, unit.code), for_gpu and source.suffix != ".c", toolkit.rocm_home)
        flags = [
            *("-I", str(_INCLUDE)),
            *(word for option, path in folders for word in (option, str(mirror.place(path)))),
            # For a header whose name a macro makes, which the mirror therefore lacks.
            *(word for path in (*unit.folders, source.parent) for word in ("-idirafter", str(path))),
            *(word for path in forced for word in ("-include", str(mirror.place(path)))),
            *flags,
            *_additions(unit, flags, toolkit, for_gpu),
            *(f"--offload-arch={target}" for target in parsed.architectures),
        ]
        files = [str(copy), *(["-c"] if parsed.compile_only else [])]
        files += ["-o", str(parsed.object_file)] if parsed.output or parsed.compile_only else []
        depfile = Path(parsed.depfile or parsed.object_file.with_suffix(".d"))
        files += ["-MD", "-MF", str(depfile)] if parsed.wants_depfile else []
        is_cxx = for_gpu or compiler is host.gxx or source.suffix != ".c"
        # rocPRIM and Thrust need C++17.
        least = standards.least_for_pytorch(toolkit.prefix / "include") if _USES_PYTORCH.search(unit.code) else 17
        standards.compile_under(least if is_cxx else 0, flags, lambda chosen: compiler([*chosen, *files]))
        if parsed.wants_depfile and depfile.exists():
            read = map(mirror.original, depfiles.read(depfile))
            depfiles.write(depfile, parsed.depfile_target or str(parsed.object_file), read)


def _sorted_out(flags: list[str], toolkit: Toolkit) -> tuple[list[str], list[tuple[str, Path]], list[Path]]:
    """The other flags, the project's own include folders with their options, and its forced includes."""
    others: list[str] = []
    folders, forced = [], []
    words = iter(flags)
    for word in words:
        if word not in (*_FOLDER_OPTIONS, "-include"):
            others.append(re.sub(r"^(-[DU]__)CUDA(_NO_HALF)", r"\1HIP\2", word))
            continue
        value = next(words)
        path = Path(os.path.normpath(value))
        if (path.is_relative_to(toolkit.prefix) and not _OTHER_PACKAGE.search(value)) or (
            word == "-include" and not path.is_absolute()
        ):
            others += [word, value]
        elif word == "-include":
            forced.append(path)
        elif not linking.is_a_toolkits(path):
            folders.append((word, path))
    return others, folders, forced


def _additions(unit: Unit, flags: list[str], toolkit: Toolkit, for_gpu: bool) -> list[str]:
    # As torch.utils.cpp_extension passes them. A CMake project that knows only CUDA passes none.
    added = ["-D__HIP_PLATFORM_AMD__=1", "-DUSE_ROCM=1", "-DHIPBLAS_V2", "-I", str(toolkit.rocm_home / "include")]
    if _USES_PYTORCH.search(unit.code):
        # conda-forge keeps PyTorch's headers outside the `torch/include` that projects name.
        added += [f"-I{toolkit.prefix / name}" for name in ("include", "include/torch/csrc/api/include")]
    if re.search(r"CUDA(RT)?_VERSION|__CUDACC_VER", unit.code):
        added += [f"-D{name}={value}" for name, value in VERSION_MACROS.items()]
    added += ["-D_GFXFORGE_OWN_LERP"] if _DEFINES_LERP.search(unit.code) else []
    # Warnings that come of the translation, or of another compiler, are no fault of the project's.
    added += ["-Wno-error", "-Wno-unused-result", "-fdiagnostics-color=never", *(_LENIENT if for_gpu else ())]
    wants_lines = os.environ.get(LINE_TABLES_VARIABLE) and not {"-g", "-gline-tables-only"} & set(flags)
    return [*added, *(["-gline-tables-only"] if for_gpu and wants_lines else [])]


@contextmanager
def _workspace(toolkit: Toolkit, source: Path) -> Iterator[Workspace]:
    """The build's own, or else one for this compile, as when PyTorch compiles code at import."""
    if current := Workspace.current():
        yield current
        return
    with tempfile.TemporaryDirectory(prefix="nvcc-") as scratch:
        os.environ[workspace.VARIABLE] = scratch
        project = Path(os.environ.get(PROJECT_VARIABLE) or source)
        top = project if project in source.parents else Path.cwd()
        try:
            yield Workspace.create(Path(scratch), top, toolkit.prefix, min(2, len(os.sched_getaffinity(0))))
        finally:
            del os.environ[workspace.VARIABLE]
