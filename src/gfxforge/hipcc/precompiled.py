"""`gfx-compile-pass`: runs a compiler on a free core, with PyTorch's headers precompiled where that changes nothing."""

import fcntl
import hashlib
import re
from contextlib import nullcontext
from pathlib import Path

from . import arguments, depfiles, kept_headers, preamble, repeated
from .programs import run
from .toolkit import Toolkit
from .workspace import Workspace

HEADER = "torch/extension.h"
# The largest first.
HEADERS = (HEADER, "torch/torch.h", "torch/all.h", "torch/script.h", "torch/types.h", "ATen/ATen.h")
_FOLDER_OPTIONS = ("-I", "-iquote", "-isystem", "-idirafter")
_PREPROCESSOR_OPTIONS = (*_FOLDER_OPTIONS, "-D", "-U")
# Macros that PyTorch's, HIP's, Python's or the standard headers are likely to read.
_LIBRARY_MACRO = re.compile(
    r"(?!TORCH_EXTENSION_NAME)(_|AT_|C10_|CUDA_HAS|HIP|NDEBUG|P[yY]|ROCM|THRUST|TORCH_|USE_(ROCM|CUDA|C10D|RPC|DIST))\w*"
)
# clang notes its headers by absolute path. Under this name for the workspace, they are found in the next one too.
_HERE = {"PWD": "/proc/self/cwd"}

Option = tuple[str, ...]


def main(argv: list[str]) -> None:
    workspace = Workspace.current()
    parsed = arguments.parse(argv[1:])
    header = _precompiled(workspace, argv, parsed) if workspace and parsed.depfile and parsed.sources else None
    command = [argv[0], *_use(argv[0], header), *argv[1:], *_depfile_flags(argv, parsed.depfile)]

    def compile_it() -> None:
        with workspace.core() if workspace else nullcontext():
            if workspace and parsed.sources:
                workspace.announce(["-c", parsed.sources[0], *argv])
            run(command, env=_HERE)

    # Each of clang's objects has an ID of its own in its symbols, so no two are the same.
    if workspace and not _is_clang(argv[0]) and repeated.is_repeated(workspace, parsed):
        settings = [option for option in _options_of(command, parsed) if option[0] not in _PREPROCESSOR_OPTIONS]
        repeated.compile_once(workspace, command, parsed, settings, compile_it)
    else:
        compile_it()
    if header and parsed.depfile:
        # ccache learns from this file which headers the result depends on.
        depfile = Path(parsed.depfile)
        read = [*depfiles.read(depfile), *depfiles.read(header.with_suffix(".d"))]
        depfiles.write(depfile, str(parsed.object_file), (name for name in read if str(header.parent) not in name))


def _is_clang(compiler: str) -> bool:
    return "clang" in Path(compiler).name


def _depfile_flags(command: list[str], depfile: str | Path | None) -> list[str]:
    """clang's driver ignores -MD in a device pass, so the front end is asked directly."""
    if not depfile or "--offload-device-only" not in command:
        return []
    words = ["-dependency-file", str(depfile), "-MT", "device", "-sys-header-deps"]
    return ["-Wno-unused-command-line-argument", *(part for word in words for part in ("-Xclang", word))]


def _use(compiler: str, header: Path | None) -> list[str]:
    if not header:
        return []
    return ["-Xclang", "-include-pch", "-Xclang", f"{header}.gch"] if _is_clang(compiler) else ["-include", str(header)]


def _precompiled(workspace: Workspace, argv: list[str], parsed: arguments.Arguments) -> Path | None:
    if not (_is_clang(argv[0]) or workspace.precompiles_for_gcc) or parsed.sources[0].endswith(".c"):
        return None
    options = _options_of(argv, parsed)
    if any(option[0] in ("-include", "-imacros") for option in options):
        return None
    folders = [Path(option[1]) for option in options if option[0] in _FOLDER_OPTIONS]
    defined = {macro for option in options if option[0] == "-D" and (macro := _macro(option))}
    defined -= {_macro(option) for option in options if option[0] == "-U"}
    for name in HEADERS:
        if (macros := preamble.macros_before(name, Path(parsed.sources[0]), folders, defined)) is not None:
            break
    else:
        return None

    # A project's modules differ in macros and folders of their own. PyTorch's headers seldom depend on those.
    apart = [option for option in options if _is_the_projects(option, options)]
    header = _made(workspace, name, [option for option in options if option not in apart])
    if _depends_on(header, apart):
        header = _made(workspace, name, options)
    return None if macros and _mentions_any(header, macros) else header


def _options_of(argv: list[str], parsed: arguments.Arguments) -> list[Option]:
    """Each word that does not name the pass's own files, with its value if it names a macro or a folder."""
    own = {parsed.sources[0], parsed.output, parsed.depfile, "-c", "-o", "-MF"}
    options: list[Option] = []
    remaining = (word for word in argv if word not in own and not word.startswith("-cuid="))
    for word in remaining:
        if word in (*_PREPROCESSOR_OPTIONS, "-Xclang"):
            options.append((word, next(remaining, "")))
        else:
            options.append((word[:2], word[2:]) if word.startswith(("-D", "-U")) else (word,))
    return options


def _macro(option: Option) -> str:
    return re.split(r"[=(]", option[1])[0]


def _is_the_projects(option: Option, options: list[Option]) -> bool:
    if option[0] in _FOLDER_OPTIONS:
        return not option[1].startswith("prefix/") or not Path(option[1]).is_dir()
    if option[0] == "-U" and not any(other[0] == "-D" and _macro(other) == option[1] for other in options):
        return True
    return option[0] in ("-D", "-U") and not _LIBRARY_MACRO.fullmatch(_macro(option))


def _depends_on(header: Path, options: list[Option]) -> bool:
    """Whether a macro of `options` is mentioned, or one of its folders could hide a header."""
    macros = [_macro(option) for option in options if option[0] in ("-D", "-U")]
    folders = [Path(option[1]) for option in options if option[0] in _FOLDER_OPTIONS]
    entries = {entry.name: entry for folder in folders if folder.is_dir() for entry in folder.iterdir()}
    for name in depfiles.read(header.with_suffix(".d")):
        for match in re.finditer(r"/include/(?:c\+\+/|python[\d.]+/)?(?=([^/]+)(.*))", name):
            if match[1] in entries and Path(f"{entries[match[1]]}{match[2]}").is_file():
                return True
    return bool(macros) and _mentions_any(header, macros)


def _made(workspace: Workspace, name: str, options: list[Option]) -> Path:
    # A folder or a definition that is given again changes nothing.
    undefined = {_macro(option) for option in options if option[0] == "-U"}
    settings = {
        ("-D", option[1] if "=" in option[1] else f"{option[1]}=1") if option[0] == "-D" else option
        for option in options
        if option[0] in _FOLDER_OPTIONS or (option[0] == "-D" and _macro(option) not in undefined)
    }
    rest = [option for option in options if option[0] not in (*_FOLDER_OPTIONS, "-D") or _macro(option) in undefined]
    key = repr([name, sorted(settings), rest, Toolkit.installed().identity])
    header = Path("pch", hashlib.sha256(key.encode()).hexdigest()[:16], "pch.h")
    header.parent.mkdir(exist_ok=True)
    with header.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not header.with_suffix(".done").exists():
            with workspace.core():
                _precompile([word for option in options for word in option], header, name)
            header.with_suffix(".done").touch()
    return header


def _precompile(command: list[str], header: Path, name: str) -> None:
    depfile = header.with_suffix(".d")
    files: list[str | Path] = [header, "-MF", depfile, *_depfile_flags(command, depfile), "-o", f"{header}.gch"]
    if not _is_clang(command[0]):
        # GCC's has 800 MB, and is not kept.
        header.write_text(f"#include <{name}>\n")
        run([*command, "-x", "c++-header", *files], env=_HERE)
        return
    header.write_text(f"#include <hip/hip_runtime.h>\n#include <{name}>\n")
    if not kept_headers.restore(header):
        # The driver has no precompile action for HIP; with -S it runs the front end alone, whose action this replaces.
        how = ["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        run([*command, *how, *files], env=_HERE)
        kept_headers.keep(header)


def _mentions_any(header: Path, macros: list[str]) -> bool:
    pattern = re.compile(rb"\b(?:%b)\b" % "|".join(macros).encode())
    texts = (Path(name).read_bytes() for name in depfiles.read(header.with_suffix(".d")))
    return any(any(macro.encode() in text for macro in macros) and pattern.search(text) for text in texts)
