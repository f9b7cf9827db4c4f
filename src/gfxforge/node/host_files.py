"""Rules for the files that the vendors' libraries look for on the node as they run."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gfxforge.audit.binary import linking_only
from gfxforge.audit.libraries import SYSTEM_LIBRARY
from gfxforge.audit.package import release
from gfxforge.audit.rules.claims import uses_rocm
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine, names_in

_VIDEO_DRIVER = "radeonsi_drv_video.so"
# ROCm's SDK keeps its own libva here, with the only driver that this libva accepts.
_SDK_SYSDEPS = "lib/rocm_sysdeps/lib"


def numa_link(machine: Machine, installation: Installation) -> Iterator[Finding]:
    """Before ROCm 10, rocSHMEM opens `libnuma.so` by that name as PyTorch loads it (pytorch#189114)."""
    prefix, loader = installation.prefix, installation.subject.loader
    users = [path for path in prefix.libraries if re.search(r"/torch/lib/lib(torch_rocshmem\.so|numa\.so\.1)$", path)]
    if not users or installation.rocm >= (10,):
        return
    folder = Path(users[0]).parent
    near = [str(folder), f"{prefix.root}/lib"]
    near += (entry for user in users for entry in loader.search_path(loader.binary(user)))
    if "libnuma.so" in machine.libraries or any(Path(place, "libnuma.so").is_file() for place in near):
        return
    copies = [path for path in prefix.libraries if path.endswith(("/libnuma.so.1", "/librocm_sysdeps_numa.so.1"))]
    link = f"ln -s {shlex.join([copies[0], str(folder / 'libnuma.so')])}" if copies else None
    yield Finding.warning(
        "libnuma-link",
        "PyTorch's rocSHMEM opens libnuma.so by its bare name, and there is none: import torch can exit or hang.",
        link or "sudo apt install libnuma-dev  # or dnf install numactl-devel",
    )


def cxx_headers(machine: Machine, installation: Installation) -> Iterator[Finding]:
    """MIOpen compiles kernels as they are first used, with the clang in comgr and the host's C++ library."""
    names = [Path(path).name for path in installation.prefix.libraries]
    names += machine.libraries if installation.torch and installation.torch.hip else ()
    if not any(name.startswith("libMIOpen.so") for name in names):
        return
    named = [entry for name in ("CPLUS_INCLUDE_PATH", "CPATH") for entry in machine.environ.get(name, "").split(":")]
    if any("type_traits" in machine.names_at(entry) for entry in named if entry):
        return
    found = (path for top in ("usr", "opt/rh/*/root/usr") for path in machine.root.glob(f"{top}/include/c++/*"))
    versions = {release(path.name)[:1] for path in found if (path / "type_traits").is_file()}
    # clang takes the newest GCC that it finds, whether or not that one has its C++ headers.
    compilers = {release(path.parent.name)[:1] for path in machine.root.glob("usr/lib*/gcc/x86_64-*/*/crtbegin.o")}
    newest = max(compilers, default=())
    if versions and max(versions) >= newest:
        return
    lack = f"GCC {newest[0]}, the newest here, has no C++ headers" if newest else "this node has no C++ headers"
    fix = f"sudo apt install {f'libstdc++-{newest[0]}-dev' if newest else 'g++'}  # or dnf install gcc-c++"
    if own := sorted(installation.prefix.root.glob("lib/gcc/*/*/include/c++/type_traits")):
        folders = [own[-1].parent, *own[-1].parent.glob("x86_64-*")]
        fix += f"\nexport CPLUS_INCLUDE_PATH={shlex.quote(':'.join(map(str, folders)))}  # without root"
    message = f"{lack}, and MIOpen needs <type_traits> to compile its kernels: batch and instance norm can fail."
    yield Finding.warning("miopen-headers", message, fix)


def hipcim(machine: Machine, installation: Installation) -> Iterator[Finding]:
    """hipCIM's slide reader is a plug-in, and without rocJPEG and VA-API it does not load at all."""
    prefix = installation.prefix
    named = any(package.name in ("hipcim", "amd-hipcim") and package.has_payload for package in installation.packages)
    inside = tuple(f"{folder}/cucim/" for folder in prefix.site_packages)
    if not named and not any(Path(folder).is_dir() for folder in inside):
        return
    ours = [path for path in prefix.libraries if path.startswith(inside) or "/librocjpeg.so" in path]
    needed = dict.fromkeys(name for path in ours for name in linking_only(path).elf.needed)
    plug_ins = (linking_only(path) for path in ours if path.startswith(inside))
    if not named and not any(map(uses_rocm, plug_ins)):
        return  # cuCIM itself, or its Python alone
    if not any(name.startswith("librocjpeg.so") for name in needed):
        needed["librocjpeg.so.1"] = None
    present = (
        {Path(path).name for path in prefix.libraries} | machine.libraries | set(machine.names_at("/opt/rocm/lib"))
    )
    present.update(linking_only(path).elf.soname or "" for path in prefix.libraries if "/torch/lib/" in path)
    sdk = [folder for site in prefix.site_packages for folder in site.glob(f"_rocm_sdk_*/{_SDK_SYSDEPS}")]
    again = (
        "pip install --force-reinstall --no-deps rocm-sdk-core  # from AMD's index, at the version that is installed"
    )
    if missing := [name for name in needed if name not in present and not SYSTEM_LIBRARY.match(name)]:
        message = f"hipCIM's slide reader cannot load without {some(missing, 8)}."
        fix = again if sdk else "sudo apt install rocjpeg libva2  # from AMD's ROCm repository"
        yield Finding.error("hipcim-library", message, fix)
    chosen = [entry for entry in machine.environ.get("LIBVA_DRIVERS_PATH", "").split(":") if entry]
    homes = [machine.environ.get(name) or "/opt/rocm" for name in ("ROCM_PATH", "ROCM_HOME")]
    bundled = [*map(names_in, sdk), *(machine.names_at(f"{home}/{_SDK_SYSDEPS}") for home in (*homes, "/opt/rocm"))]
    if any(name.endswith("_drv_video.so") for names in bundled for name in names):
        if chosen and not any("rocm_sysdeps" in entry for entry in chosen):
            message = "LIBVA_DRIVERS_PATH keeps hipCIM from choosing the SDK's VA-API driver, and no other will do."
            yield Finding.warning("hipcim-library", message, "unset LIBVA_DRIVERS_PATH")
    elif sdk and any("/_rocm_sdk_" in path for path in ours):
        message = "hipCIM's slide reader needs the VA-API driver of ROCm's SDK, which is missing; no other will do."
        yield Finding.error("hipcim-library", message, again)
    else:
        folders = [
            *(folder / "dri" for folder in machine.library_folders),
            *machine.root.glob("opt/amdgpu/lib*/**/dri"),
        ]
        drivers = present.union(*map(names_in, folders), *map(machine.names_at, chosen))
        if not any(name.endswith((_VIDEO_DRIVER, "_gallium_drv_video.so")) for name in drivers):
            message = f"hipCIM's slide reader cannot load without an amdgpu VA-API driver ({_VIDEO_DRIVER})."
            yield Finding.error(
                "hipcim-library", message, "sudo apt install mesa-amdgpu-va-drivers  # or mesa-va-drivers"
            )


RULES = (numa_link, cxx_headers, hipcim)
