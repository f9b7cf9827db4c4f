"""The compilers that a project's build sees. Each hands the toolkit's the layer's headers and its translating pass."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ..hipcc import arguments, hip, host, workspace
from ..hipcc.invocation import FOLDER_OPTIONS, MACRO_OPTIONS, Option, options_of, words_of
from ..hipcc.passes import STOCK, PassProgram
from ..hipcc.preprocessed import OTHER_PACKAGE
from ..hipcc.programs import DriverError
from ..hipcc.toolkit import Toolkit
from ..hipcc.workspace import Workspace
from . import linking, one_step, options, queries
from .names import GCC_VERSION, OWN, TABLES, Names
from .translation import translate

HostCompiler = Callable[[list[str], PassProgram], None]

# The top of the project, for code that is compiled as it is imported. Its files are then named from there.
PROJECT_VARIABLE = "GFXFORGE_PROJECT"
INCLUDE = Path(__file__).with_name("include")
# Warnings that come of the translation, or of another compiler, are no fault of the project's.
_FOR_ALL = ("-Wno-error", "-Wno-unused-result", "-fdiagnostics-color=never", "-fmacro-prefix-map=src/=")
_FOR_THE_GPU = (
    # The host's pass gets the device's options too.
    "-Wno-unused-command-line-argument",
    *("-include", "gfxforge/cuda.h", "-DHIP_ENABLE_WARP_SYNC_BUILTINS=1"),
    # nvcc checks a kernel's calls in the device's pass alone.
    "-fgpu-defer-diag",
    # A lane may pass on a value that only another lane has set, and clang would take its branch for dead.
    *("-Xclang", "-no-enable-noundef-analysis"),
    # nvcc assumes nothing from a pointer's type, and kernels read halves as words.
    "-fno-strict-aliasing",
    # Under nvcc a function that ends with no `return` still does its work. clang would delete it.
    "-fno-strict-return",
    # What nvcc lets pass, and clang does not.
    *("-Wno-c++11-narrowing", "-Wno-register", "-Wno-pass-failed", "-Wno-missing-template-arg-list-after-template-kw"),
    *("-Wno-reserved-user-defined-literal", "-Wno-return-mismatch", "-Wno-increment-bool"),
)
_ONLY_FOR_THE_GPU = ("-fgpu", "-gline", "--offload", "--genco")


def nvcc(argv: list[str]) -> None:
    argv = arguments.written_out(argv)
    if not argv:
        raise DriverError("no source file was given.")
    if queries.answered_as_nvcc(argv):
        return
    words = [word for word in arguments.without_lto(options.translate(argv)) if word != "--hip-link"]
    if {"-dlink", "--device-link"} & set(words):
        linking.nothing(Path(arguments.parse(words).output or "a_dlink.o"))
    else:
        _build(words, None, options.beyond_hipcc(argv))


def gcc(argv: list[str]) -> None:
    _build(arguments.without_lto(arguments.written_out(argv)), host.gcc)


def gxx(argv: list[str]) -> None:
    _build(arguments.without_lto(arguments.written_out(argv)), host.gxx)


def _build(argv: list[str], compiler: HostCompiler | None, translated: Sequence[str] = ()) -> None:
    """`compiler` is None for nvcc, which hands the host's compiler all files but CUDA's."""
    parsed, toolkit = arguments.parse(argv), Toolkit.installed()
    files = [*sorted(Path(__file__).parent.rglob("*.py")), toolkit.prefix / TABLES]
    program = PassProgram("cuda/libexec/gfx-translate-pass", files, translated)

    def compile_it(one: arguments.Arguments) -> None:
        is_cuda = not compiler and (one.sources[0].endswith((".cu", ".hip")) or ("-x", "hip") in pairwise(one.flags))
        for_the_host = compiler or (host.gcc if one.sources[0].endswith(".c") else host.gxx)
        _compile(one, None if is_cuda else for_the_host, program)

    stops_early = not parsed.links or "--genco" in argv
    if compiler and (
        host.is_a_probe() or not (parsed.sources or parsed.output) or (stops_early and not parsed.sources)
    ):
        compiler(argv, STOCK)
    elif stops_early:
        if not parsed.sources:
            raise DriverError("no source file was given.")
        for source in parsed.sources:
            compile_it(replace(parsed, sources=[source]))
    elif not parsed.sources:
        linking.link([*argv, *([] if parsed.output else ["-o", "a.out"])])
    else:
        with tempfile.TemporaryDirectory(prefix="nvcc-") as scratch:
            objects = [f"{scratch}/{index}.o" for index in range(len(parsed.sources))]
            compiling, rest = linking.apart(parsed.flags)
            for source, output in zip(parsed.sources, objects, strict=True):
                compile_it(arguments.Arguments(compiling, [source], parsed.architectures, output, True))
            linking.link([*objects, *rest, "-o", parsed.output or "a.out"])


def _compile(parsed: arguments.Arguments, for_the_host: HostCompiler | None, program: PassProgram) -> None:
    toolkit, source = Toolkit.installed(), Path(os.path.abspath(parsed.sources[0]))  # noqa: PTH100 - it drops `..`
    if not source.is_file():
        raise DriverError(f"there is no file {parsed.sources[0]}.")
    flags = layer_flags(toolkit, parsed.flags, Names.of(toolkit), for_gpu=not for_the_host)
    architectures = [] if for_the_host else parsed.architectures
    parsed = replace(parsed, flags=flags, sources=[str(source)], architectures=architectures)
    with _workspace(toolkit, source) as space:
        if for_the_host:
            for_the_host(parsed.words(), program)
        elif parsed.makes_one_object and "--genco" not in flags:
            hip.main(parsed.words(), program)
        else:
            one_step.compile_it(parsed, space, program)


def layer_flags(toolkit: Toolkit, flags: list[str], names: Names, for_gpu: bool) -> list[str]:
    """The project's own folders come first, as under nvcc; then the layer's, which hide some of PyTorch's and HIP's."""
    first: list[Option] = []
    rest: list[Option] = []
    for option in options_of(flags):
        if option[0] in FOLDER_OPTIONS:
            folder = Path(os.path.normpath(option[1]))
            if folder.is_relative_to(toolkit.prefix) and not OTHER_PACKAGE.search(option[1]):
                rest += [] if folder.is_relative_to(toolkit.prefix / "cuda") else [(option[0], str(folder))]
            elif not linking.is_a_toolkits(folder):
                first.append((option[0], str(folder)))
        elif option[0] in MACRO_OPTIONS:
            rest.append((option[0] + translate(option[1], names).text,))
        elif option != ("-x", "hip") and (for_gpu or not option[0].startswith(_ONLY_FOR_THE_GPU)):
            rest.append(option)
    include = toolkit.prefix / "include"
    ahead = [INCLUDE, toolkit.prefix / "cuda/include", toolkit.rocm_home / "torch-overlay"]
    behind = [toolkit.rocm_home / "include", include, include / "torch/csrc/api/include"]
    folders = [("-I", str(folder)) for folder in ahead], [("-I", str(folder)) for folder in behind]
    gcc = [f"-D{OWN}{name}={number}" for name, number in GCC_VERSION.items()]
    ours = [*_for_pytorch(toolkit), *gcc, *(_FOR_THE_GPU if for_gpu else ())]
    return [*words_of([*first, *folders[0]]), *ours, *words_of([*rest, *folders[1]]), *_FOR_ALL]


def _for_pytorch(toolkit: Toolkit) -> list[str]:
    """What its headers see in its own ROCm build. The project sees none of them."""
    major, minor, patch = toolkit.rocm_version
    versions = [f"-DROCM_VERSION={major}{minor:02}{patch:02}", f"-DTORCH_HIP_VERSION={major}{minor:02}"]
    return ["-D__HIP_PLATFORM_AMD__=1", "-DUSE_ROCM=1", "-DHIPBLAS_V2", *versions]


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
