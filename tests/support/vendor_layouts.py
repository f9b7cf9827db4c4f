"""Debian's builds of ROCm's libraries, where each vendor's wheels have theirs. See also stand_in_stacks.py."""

import lzma
import mmap
import shutil
import tarfile

from gfxforge.formats.older_glibc import lower_glibc
from gfxforge.recipes.debian import fetch
from gfxforge.validate.interposer import CONDA_COMPILER
from support.commands import run

_OF_THE_CORE = ("hsa", "comgr", "amdhip", "hiprtc", "smi")
# By the SONAME, the folder of each file and its name.
LAYOUTS = {
    "pytorch.org": lambda soname: ("torch/lib", soname.rpartition(".")[0]),
    "amd": lambda soname: (
        "_rocm_sdk_core/lib" if any(name in soname for name in _OF_THE_CORE) else "_rocm_sdk_libraries/lib",
        soname,
    ),
}
HSA, BLAS_LT, RCCL, SMI = "libhsa-runtime64.so.1", "libhipblaslt.so.1", "librccl.so.1", "librocm_smi64.so.7"
RUNTIME = (HSA, "libamd_comgr.so.3", "libamdhip64.so.7")
LIBRARIES = (*RUNTIME, "libhiprtc.so.7", "librocblas.so.5", BLAS_LT, "libMIOpen.so.1", SMI, RCCL)

_RSMI = (
    "init version_get status_string num_monitor_devices dev_firmware_version_get dev_pci_id_get topo_get_link_type"
    " topo_get_link_weight"
)
# These two need the driver, so they answer as the vendor's do on a machine without one.
_WITHOUT_DRIVER = {
    HSA: "int hsa_init() { return 0x1008; }",
    SMI: "".join(f"int rsmi_{name}() {{ return 8; }}" for name in _RSMI.split()),
}


def unpack_hipblaslt(folder, gfx):
    """We do not package it. Returns the folder of the library, which also has its kernels for that card."""
    deb = fetch(
        "libhipblaslt1_7.2.4+dfsg-1~exp1_amd64.deb",
        "experimental",
        "069f1fd323ad98ffd49049892024ef7a24697df9ffb6b874cfdfa70958cfdb06",
        "d5aabf3b9aaf9d7911ac453374114e1778b8e5b3",
    )
    with deb.open("rb") as file:
        file.seek(file.read(1 << 20).index(b"data.tar.xz") + 60)  # past its header in the ar archive
        with tarfile.open(fileobj=lzma.LZMAFile(file), mode="r:") as tar:
            wanted = (member for member in tar if "gfx" not in member.name or gfx in member.name)
            tar.extractall(folder, wanted, filter="data")
    library = folder / "usr/lib/x86_64-linux-gnu" / BLAS_LT
    lower_glibc(library)
    run("patchelf", "--add-needed", "libgfx-glibc.so", library.resolve())
    return library.parent


def lay_out(site, layout, sonames, debian, compiler_prefix, hipblaslt=None):
    """Copies the libraries from the prefix `debian` into the site-packages `site`. Returns their paths."""
    place = LAYOUTS[layout]
    # Debian's need LLVM, SQLite and Boost, which a vendor's would have in themselves.
    rpath = ":".join(["$ORIGIN", "$ORIGIN/../../_rocm_sdk_core/lib", str(debian / "lib")])
    renames = {name: place(name)[1] for name in sonames} | {"libgfx-rccl-node.so": place(SMI)[1]}
    origins = {"libamdhip64.so.7": debian / "lib/gfx-hip-amd", BLAS_LT: hipblaslt}
    files = {soname: site.joinpath(*place(soname)) for soname in sonames}
    for soname, file in files.items():
        origin = origins.get(soname, debian / "lib")
        file.parent.mkdir(parents=True, exist_ok=True)
        if source := _WITHOUT_DRIVER.get(soname):
            compiler = compiler_prefix / "bin" / CONDA_COMPILER
            run(compiler, "-shared", "-fPIC", f"-Wl,-soname={soname}", "-xc", "-", "-o", file, input=source)
        else:
            shutil.copy(origin / soname, file)
        if soname == RCCL:
            _give_getenv_back(file)
        run("patchelf", "--force-rpath", "--set-rpath", rpath, file)
        run("patchelf", *(word for pair in renames.items() for word in ("--replace-needed", *pair)), file)
        if file.name == "libamdhip64.so.7":  # Debian's hipRTC opens the bare name
            file.with_suffix("").symlink_to(file.name)
        if kernels := {"librocblas.so.5": "rocblas", BLAS_LT: "hipblaslt"}.get(soname):
            (file.parent / kernels).symlink_to(origin / kernels)
    return files


def _give_getenv_back(rccl):
    """gfx-rccl's copy is edited to suit the emulator, and a vendor's is not."""
    with rccl.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        while (start := data.find(b"\0gfxenv\0")) >= 0:
            data.seek(start)
            data.write(b"\0getenv\0")
