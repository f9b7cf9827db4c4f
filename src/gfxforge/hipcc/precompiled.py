"""PyTorch's headers, precompiled once for all the files to which that makes no difference."""

import fcntl
import hashlib
import re
from dataclasses import replace
from pathlib import Path

from . import depfiles, kept_headers, preamble
from .invocation import FOLDER_OPTIONS, FORCING_OPTIONS, MACRO_OPTIONS, Invocation, Option, macro_of
from .preprocessed import Library, Preprocessed, is_the_projects
from .programs import attempt
from .toolkit import Toolkit
from .workspace import HERE, Workspace

# The largest first.
HEADERS = ("torch/extension.h", "torch/torch.h", "torch/all.h", "torch/script.h", "torch/types.h", "ATen/ATen.h")
# Macros that PyTorch's, HIP's, Python's or the standard headers are likely to read.
_LIBRARY_MACRO = re.compile(
    r"(?!TORCH_EXTENSION_NAME)(_|AT_|C10_|CUDA_HAS|HIP|NDEBUG|P[yY]|ROCM|THRUST|TORCH_|USE_(ROCM|CUDA|C10D|RPC|DIST))\w*"
)
_MODULE_WITH_AN_INLINE_CONSTRUCTOR = re.compile(r"^  (?:explicit )?(\w+Impl)\([^;{}]*\)\s*:", re.MULTILINE)
# clang leaves a vtable's functions to the end of each file, where PyTorch's modules take it seconds. This has them
# instantiated once, ahead of that. It is never called, and gives no code.
_INSTANTIATING = """
namespace gfxforge_precompiled {{
template <class Held> auto use(Held *module, std::ostream *stream) -> decltype(void(module->Held::clone())) {{
    module->Held::clone(), module->Held::reset(), module->Held::pretty_print(*stream);
}}
inline void use(...) {{}}
inline void use_all(std::ostream *stream) {{ {} }}
}}
"""


def using(invocation: Invocation, unit: Preprocessed, workspace: Workspace) -> list[str]:
    """The options that bring in a precompiled header, which is made if need be. None, if none can be used."""
    if not (invocation.is_clang or workspace.precompiles_for_gcc) or invocation.is_c:
        return []
    libraries = [part for part in unit.parts if isinstance(part, Library)]
    if any(is_the_projects(file) for library in libraries if library.header in HEADERS for file in library.files):
        return []
    for name in HEADERS:
        if (macros := preamble.macros_before(name, unit)) is not None:
            break
    else:
        return []

    # A project's modules differ in macros and folders of their own. PyTorch's headers seldom depend on those.
    options = [option for option in invocation.without("-cuid=").options if not _is_a_projects_path(option)]
    apart = [option for option in options if _is_a_projects_macro(option, options)]
    shared = [option for option in options if option not in apart]
    header = _made(workspace, name, replace(invocation, options=shared), unit)
    if header and _mentions_any(header, [macro_of(option) for option in apart]):
        header = _made(workspace, name, replace(invocation, options=options), unit)
    if not header or _mentions_any(header, macros):
        return []
    if invocation.is_clang:
        return ["-Wno-pch-vfs-diff", "-Xclang", "-include-pch", "-Xclang", f"{header}.gch"]
    return ["-include", str(header)]


def _is_a_projects_path(option: Option) -> bool:
    """The preprocessor has shown that the headers read nothing from there."""
    if option[0] in FOLDER_OPTIONS:
        return is_the_projects(option[1]) or not Path(option[1]).is_dir()
    return option[0] == "-ivfsoverlay" or (option[0] in FORCING_OPTIONS and is_the_projects(option[1]))


def _is_a_projects_macro(option: Option, options: list[Option]) -> bool:
    if option[0] == "-U" and not any(other[0] == "-D" and macro_of(other) == option[1] for other in options):
        return True
    return option[0] in MACRO_OPTIONS and not _LIBRARY_MACRO.fullmatch(macro_of(option))


def _made(workspace: Workspace, name: str, invocation: Invocation, unit: Preprocessed) -> Path | None:
    """None if it cannot be made. The file's own compile will then say why."""
    options = invocation.options
    # A folder or a definition that is given again changes nothing.
    undefined = {macro_of(option) for option in options if option[0] == "-U"}
    settings = {
        ("-D", option[1] if "=" in option[1] else f"{option[1]}=1") if option[0] == "-D" else option
        for option in options
        if option[0] in FOLDER_OPTIONS or (option[0] == "-D" and macro_of(option) not in undefined)
    }
    rest = [option for option in options if option[0] not in (*FOLDER_OPTIONS, "-D") or macro_of(option) in undefined]
    key = repr([name, invocation.compiler, sorted(settings), rest, Toolkit.installed().identity, _INSTANTIATING])
    header = Path("pch", hashlib.sha256(key.encode()).hexdigest()[:16], "pch.h")
    header.parent.mkdir(exist_ok=True)
    with header.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not header.with_suffix(".tried").exists():
            with workspace.core():
                header.write_text(_text(name, invocation, unit))
                if not (invocation.is_clang and kept_headers.restore(header)):
                    _precompile(invocation, header)
            header.with_suffix(".tried").touch()
    return header if header.with_suffix(".words").exists() else None


def _text(name: str, invocation: Invocation, unit: Preprocessed) -> str:
    text = "#include <hip/hip_runtime.h>\n" * invocation.is_hip + f"#include <{name}>\n"
    if not invocation.is_clang or name not in HEADERS[:3]:
        return text
    sources = "".join(Path(file).read_text() for file in unit.files if "/torch/nn/modules/" in file)
    named = set(_MODULE_WITH_AN_INLINE_CONSTRUCTOR.findall(sources))
    held = sorted(module for module in named if f"TORCH_MODULE({module.removesuffix('Impl')});" in sources)
    return text + _INSTANTIATING.format(" ".join(f"use((torch::nn::{module} *)0, stream);" for module in held))


def _precompile(invocation: Invocation, header: Path) -> None:
    depfile = header.with_suffix(".d")
    if invocation.is_clang:
        # The driver has no precompile action for HIP, and ignores -MD in a device pass. So the front end is told.
        asked = ["-emit-pch", "-fno-pch-timestamp", "-dependency-file", str(depfile), "-MT", "pch", "-sys-header-deps"]
        how = ["-S", "-fpch-instantiate-templates", *(part for word in asked for part in ("-Xclang", word))]
        how += [] if invocation.is_hip else ["-x", "c++"]
    else:
        how = ["-x", "c++-header", "-MD", "-MF", str(depfile)]
    if attempt([*invocation.words, *how, "-w", header, "-o", f"{header}.gch"], env=HERE).status:
        return
    texts = b" ".join(Path(name).read_bytes() for name in depfiles.read(depfile))
    words = set(
        texts.translate(bytes(byte if chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))).split()
    )
    header.with_suffix(".words").write_bytes(b" %b " % b" ".join(words))
    if invocation.is_clang:  # GCC's has 800 MB
        kept_headers.keep(header)


def _mentions_any(header: Path, macros: list[str]) -> bool:
    words = header.with_suffix(".words").read_bytes() if macros else b""
    return any(f" {macro} ".encode() in words for macro in macros)
