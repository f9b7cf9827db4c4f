"""`gfx-compile-pass`: runs a compiler on a free core, with PyTorch's headers precompiled where that changes nothing."""

import fcntl
import hashlib
import re
from contextlib import nullcontext
from pathlib import Path

from . import arguments, depfiles, kept_headers, preamble
from .programs import run
from .toolkit import Toolkit
from .workspace import Workspace

HEADER = "torch/extension.h"
# clang notes its headers by absolute path. Under this name for the workspace, they are found in the next one too.
_HERE = {"PWD": "/proc/self/cwd"}


def main(argv: list[str]) -> None:
    workspace = Workspace.current()
    parsed = arguments.parse(argv[1:])
    header = _precompiled(workspace, argv, parsed) if workspace and parsed.depfile and parsed.sources else None
    with workspace.core() if workspace else nullcontext():
        run([argv[0], *_use(argv[0], header), *argv[1:], *_depfile_flags(argv, parsed.depfile)], env=_HERE)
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
    source = parsed.sources[0]
    pairs = zip(parsed.flags, parsed.flags[1:], strict=False)
    folders = [Path(value) for option, value in pairs if option in ("-I", "-iquote")]
    folders = [path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path for path in folders]
    macros = preamble.macros_before(HEADER, Path(source), folders)
    if macros is None or {"-include", "-imacros"} & set(argv):
        return None

    own = {source, parsed.output, parsed.depfile, "-c", "-o", "-MF"}
    shared = [word for word in argv if word not in own and not word.startswith("-cuid=")]
    key = "\0".join([*shared, Toolkit.installed().identity])
    header = Path("pch", hashlib.sha256(key.encode()).hexdigest()[:16], "pch.h")
    header.parent.mkdir(exist_ok=True)
    with header.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not header.with_suffix(".done").exists():
            with workspace.core():
                _precompile(shared, header)
            header.with_suffix(".done").touch()
    return None if macros and _mentions_any(header, macros) else header


def _precompile(command: list[str], header: Path) -> None:
    depfile = header.with_suffix(".d")
    files: list[str | Path] = [header, "-MF", depfile, *_depfile_flags(command, depfile), "-o", f"{header}.gch"]
    if not _is_clang(command[0]):
        # GCC's has 800 MB, and is not kept.
        header.write_text(f"#include <{HEADER}>\n")
        run([*command, "-x", "c++-header", *files], env=_HERE)
        return
    header.write_text(f"#include <hip/hip_runtime.h>\n#include <{HEADER}>\n")
    if not kept_headers.restore(header):
        # The driver has no precompile action for HIP; with -S it runs the front end alone, whose action this replaces.
        how = ["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        run([*command, *how, *files], env=_HERE)
        kept_headers.keep(header)


def _mentions_any(header: Path, macros: list[str]) -> bool:
    pattern = re.compile(rb"\b(?:%b)\b" % "|".join(macros).encode())
    texts = (Path(name).read_bytes() for name in depfiles.read(header.with_suffix(".d")))
    return any(any(macro.encode() in text for macro in macros) and pattern.search(text) for text in texts)
