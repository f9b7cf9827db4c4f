"""What a project's build scripts must be told before they compile their GPU sources."""

import re
from pathlib import Path

_VARIABLE = re.compile(
    r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](?P<name>\w+)["'][^)\]]*[)\]]"""
    r"""(?:\.\w+\(\))*(?:\s*(?:==|in\s*[(\[{])\s*["'](?P<on>\w+)["'])?"""
)
_SWITCH = re.compile(
    r"(\w+_)?(FORCE_(CUDA|GPU|ROCM|HIP|BUILD)|(WITH|USE|BUILD|ENABLE)_(CUDA|GPU|ROCM|HIP)(_EXT\w*|_OPS)?)"
)
_NEGATED = re.compile(r"(^|_)(NO|NOT|SKIP|DISABLE)_")
_OFF = {"0", "false", "off", "no"}
_SCRIPTS = ("*.py", "*/setup*.py")


def scripts_of(project: Path) -> str:
    paths = (path for pattern in _SCRIPTS for path in sorted(project.glob(pattern)) if path.is_file())
    return "\n".join(path.read_text("utf-8-sig", errors="replace") for path in paths)


def switched_on(script: str) -> dict[str, str]:
    """FORCE_CUDA and the variables like it that `script` reads, each with the value that it takes for yes."""
    found = {"FORCE_CUDA": "1"}
    for match in _VARIABLE.finditer(script):
        if _SWITCH.fullmatch(match["name"]) and not _NEGATED.search(match["name"]):
            found[match["name"]] = match["on"] if match["on"] and match["on"].lower() not in _OFF else "1"
    return found
