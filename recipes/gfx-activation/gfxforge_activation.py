"""The variables of a gfxforge environment.

Run as a script, it prints the shell code that activates them. `apply` runs from a .pth file in every Python of the
prefix, as batch scripts and Jupyter start `PREFIX/bin/python` without activating.
A package adds variables with a JSON object in `etc/gfxforge/env.d`.
"""

import json
import os
import sys
from pathlib import Path

# The values that gfxforge set, so that another prefix's Python can tell them from the user's own.
OURS = "_GFXFORGE_VARIABLES"
RESTORE = "_GFXFORGE_RESTORE"

SITE_PACKAGES = Path(__file__).absolute().parent
PREFIX = SITE_PACKAGES.parents[2]


def variables() -> dict[str, str]:
    found: dict[str, str] = {}
    for path in sorted(PREFIX.glob("etc/gfxforge/env.d/*.json")):
        found |= json.loads(path.read_bytes())
    rocm = PREFIX / "rocm"
    if (rocm / "bin/hipcc").exists():
        found |= {"ROCM_HOME": str(rocm), "CC": str(rocm / "bin/gfx-gcc"), "CXX": str(rocm / "bin/gfx-g++")}
    return found | {"TORCH_EXTENSIONS_DIR": jit_cache(found.get("PYTORCH_ROCM_ARCH", "any"))}


def jit_cache(architecture: str) -> str:
    """PyTorch's default folder is the same for every architecture and PyTorch version."""
    installed = (path.stem.rsplit("-", 2) for path in PREFIX.glob("conda-meta/*.json"))
    records = {name: version_and_build for name, *version_and_build in installed}
    parts = (
        architecture,
        records.get("gfx-runtime", ["", "none"])[1].partition("_")[0],
        "hip" + records.get("gfx-rocm-headers", ["none"])[0],
        "torch" + records.get("pytorch", ["none"])[0],
        f"py{sys.version_info.major}.{sys.version_info.minor}",
    )
    root = os.environ.get("GFXFORGE_CACHE") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/gfxforge"
    # Unlike Path.expanduser, this does not raise for a user with no home, as in some containers.
    return str(Path(os.path.expanduser(root), "jit", "-".join(parts)).absolute())  # noqa: PTH111


def apply() -> None:
    """Sets what the user has not set."""
    inherited = json.loads(os.environ.get(OURS) or "{}")
    ours = {name: value for name, value in variables().items() if os.environ.get(name) in (None, inherited.get(name))}
    os.environ.update(ours | {OURS: json.dumps(ours)})
    # PyTorch looks for ninja on PATH.
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*path, str(PREFIX / "bin")]))
    load_cxx_runtime()


def load_cxx_runtime() -> None:
    """A vendor's PyTorch would load the system's libstdc++ first, and that may be older than extensions need."""
    if (library := PREFIX / "lib/libstdc++.so.6").exists():
        import _ctypes  # a fraction of the cost of ctypes

        _ctypes.dlopen(str(library))


def activation_script() -> str:
    import shlex

    def assign(name: str, value: str | None) -> str:
        return f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}"

    ours = variables()
    ours[OURS] = json.dumps(ours)
    ours[RESTORE] = "; ".join(assign(name, os.environ.get(name)) for name in (*ours, RESTORE))
    return "\n".join(assign(name, value) for name, value in ours.items())


if __name__ == "__main__":
    print(activation_script())
