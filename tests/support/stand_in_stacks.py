"""Stand-ins for the vendors' wheels of rocm72 and rocm100, whose libraries really load and hold none of their code.

The names and run paths are those of PyTorch's .ci/manywheel/repair_wheel.py and of TheRock's py_packaging.py,
_dist_info.py and build_prod_wheels.py. The files of which there are thousands are sampled.
"""

import functools

from gfxforge import matrix
from gfxforge.recipes.vendor.layer import Layer
from support.audit_inputs import kernel_pack, kernels
from support.wheels import make_sdist, make_wheel, stand_in_wheels

CARDS = ("gfx90a", "gfx942", "gfx950")
NEWER = CARDS[1:]

# By name: the SONAME's version, and what it needs. Each comes after its needs.
RUNTIME = {
    "rocprofiler-register": (0, []),
    "rocm-core": (1, []),
    "hsa-amd-aqlprofile64": (1, []),
    "hsa-runtime64": (1, ["rocprofiler-register", "numa", "elf", "drm", "drm_amdgpu"]),
    "amd_comgr": (3, []),
    "amdhip64": (7, ["hsa-runtime64", "amd_comgr", "rocprofiler-register"]),
    "hiprtc": (7, ["amd_comgr"]),
    "amd_smi": (26, ["drm"]),
    "roctx64": (4, []),
    "roctracer64": (4, ["hsa-runtime64"]),
    "rocprofiler-sdk": (1, ["amd_comgr", "dw"]),
}
MATH = {
    "rocroller": (1, ["amdhip64"]),
    "hipblaslt": (1, ["amdhip64", "rocroller"]),
    "rocblas": (5, ["amdhip64", "hipblaslt", "roctx64"]),
    "rocsparse": (1, ["amdhip64", "rocblas"]),
    "rocsolver": (0, ["amdhip64", "rocblas"]),
    "rocfft": (0, ["amdhip64", "hiprtc"]),
    "rocrand": (1, ["amdhip64"]),
    "hipblas": (3, ["rocblas", "rocsolver"]),
    "hipfft": (0, ["rocfft"]),
    "hiprand": (1, ["rocrand"]),
    "hipsparse": (4, ["rocsparse"]),
    "hipsolver": (1, ["rocsolver"]),
    "hipsparselt": (0, ["amdhip64", "hipsparse"]),
    "MIOpen": (1, ["amdhip64", "hiprtc", "amd_comgr", "rocblas", "rocm-core"]),
    "rccl": (1, ["amdhip64", "amd_smi"]),
}
SYSTEM = {"numa": 1, "elf": 1, "dw": 1, "tinfo": 6, "drm": 2, "drm_amdgpu": 1}
# Those with GPU code: the kernel pack that the SDK moves it to, and the cards that it is for.
WITH_CODE = {
    **dict.fromkeys(("hipblaslt", "rocblas", "rocsparse", "rocsolver"), ("blas_lib", CARDS)),
    "hipsparselt": ("blas_lib", NEWER),
    "rocrand": ("rand_lib", CARDS),
    "rccl": ("rccl_lib", CARDS),
}
FOR_TORCH = [name for name in MATH if name.startswith("hip")] + ["MIOpen", "rccl", "hiprtc", "amdhip64"]

_ENTRY_POINTS = "__hipRegisterFatBinary __hipRegisterFunction __hipUnregisterFatBinary __hipPopCallConfiguration"
# atexit is in the static part of glibc, which these libraries are linked without.
HIP = "".join(f'extern "C" int {name}() {{ return 0; }}' for name in f"{_ENTRY_POINTS} hipLaunchKernel atexit".split())
ROCSHMEM = """
extern "C" void *dlopen(const char *, int);
extern "C" void _exit(int);
__attribute__((constructor)) static void numa_wrapper() { if (!dlopen("libnuma.so", 2)) _exit(1); }
"""
TORCH = """
import ctypes, importlib.util, os, pathlib, types
from torch import version
__version__ = version.__version__
if importlib.util.find_spec("torch._rocm_init"):
    from torch import _rocm_init
here = pathlib.Path(__file__).parent
ctypes.CDLL(here / "lib/libtorch_global_deps.so", ctypes.RTLD_GLOBAL)
ctypes.CDLL(next(here.glob("_C.*.so")))
name, target, driver = os.environ["STAND_IN_CARD"].split(";")
driver = open(driver)
card = types.SimpleNamespace(name=name, gcnArchName=target)
cuda = types.SimpleNamespace(is_available=lambda: True, get_device_properties=lambda index: card)
"""
PRELOAD = """
import ctypes, pathlib
for name in ("amd_comgr", "amd_smi", "amdhip64", "rocprofiler-sdk", "roctracer64", "roctx64", "hiprtc", "hipblas",
             "hipfft", "hiprand", "hipsparse", "hipsparselt", "hipsolver", "rccl", "hipblaslt", "MIOpen"):
    (path,) = pathlib.Path(__file__).parents[1].glob(f"_rocm_sdk_*/lib/lib{name}.so.*")
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
"""
MODULE = ".cpython-312-x86_64-linux-gnu.so"


def soname(name):
    return f"lib{name}.so.{SYSTEM.get(name) or (RUNTIME | MATH)[name][0]}"


def blas_indexes(folder, cards, by_card=False):
    """hipSPARSELt has kernels for the newer cards alone. The SDK has a folder for each card."""
    return {
        f"{folder}/{library}/library/{f'{gfx}/' * by_card}TensileLibrary_lazy_{gfx}.dat": "index"
        for library in ("rocblas", "hipblaslt", "hipsparselt")
        for gfx in cards
        if library != "hipsparselt" or gfx in NEWER
    }


class StandIns:
    def __init__(self, shop):
        self.shop = shop
        self.wheels = functools.cache(self.wheels)

    def unit(self, name, cards=CARDS):
        return self.shop.unit(kernels(name), *cards)

    def system_rocm(self):
        """The `lib` of a ROCm that a site installed: each library under both its names, with DT_RUNPATH."""
        library = self.shop.library(source=HIP, runpath="$ORIGIN")
        names = [*map(soname, RUNTIME | MATH), *(f"lib{name}.so" for name in RUNTIME | MATH), "librocjpeg.so.1"]
        return dict.fromkeys(names, library)

    def extension(self):
        """As PyTorch's extension builder links one: with DT_RUNPATH, and by the runtime's SONAME."""
        needs = ["libc10.so", "libtorch_hip.so", soname("amdhip64")]
        return self.shop.library(self.unit("extension"), needs=needs, runpath="$ORIGIN/../torch/lib")

    def wheels(self, stack_name):
        """A folder with every wheel of the stack."""
        stack, folder = matrix.load().stack(stack_name), self.shop.folder / stack_name
        versions = {}
        for gfx in CARDS[:2]:
            stand_in_wheels(folder, stack, gfx)
            versions |= {name: wheel.version for name, (_, wheel) in Layer(stack).wheels(gfx).items()}
        contents = self._bundled() if stack_name == "rocm72" else self._split()
        contents["torch"]["torch/version.py"] = (
            f"__version__ = {versions['torch']!r}\ncuda = None\nhip: str = '{stack.rocm}.0'\n"
        )
        triton = "triton-rocm" if stack_name == "rocm72" else "triton"
        contents[triton] = {
            "triton/_C/libtriton.so": self.shop.library(),
            "triton/backends/nvidia/lib/cupti/libcupti.so": self.shop.library(needs=["libcuda.so.1"]),
        }
        requires = {"torch": ["filelock", f"{triton}=={versions[triton]}"], "amd-hipcim": ["amd-cupy", "click"]}
        if stack_name == "rocm100":
            make_sdist(folder, "rocm", versions["rocm"], {"src/rocm_sdk/__init__.py": "def initialize_process(): pass"})
            requires["torch"] += [f"rocm[libraries]=={versions['rocm']}", "rocm-bootstrap"]
            requires["torch"] += [f'amd-torch-device-{gfx}; extra == "device-{gfx}"' for gfx in CARDS]
            contents["rocm-bootstrap"] = {"rocm_bootstrap/detect.py": "def detect(): pass"}
        for name, files in contents.items():
            make_wheel(folder, name, versions[name], files, requires.get(name, ()))
        return folder

    def _torch(self, hip, needs, rpath):
        """PyTorch's own files. `hip` makes libtorch_hip.so from the options of its link."""

        def library(name, *wanted):
            return self.shop.library(soname=name, needs=wanted, rpath=rpath)

        return {
            "torch/__init__.py": TORCH,
            f"torch/_C{MODULE}": self.shop.library(needs=["libtorch_python.so"], rpath="$ORIGIN:$ORIGIN/lib"),
            "torch/lib/libgomp.so.1": library("libgomp.so.1"),
            "torch/lib/libc10.so": library("libc10.so"),
            "torch/lib/libc10_hip.so": library("libc10_hip.so", "libc10.so", needs[-1]),
            "torch/lib/libtorch_cpu.so": library("libtorch_cpu.so", "libc10.so", "libgomp.so.1"),
            "torch/lib/libaotriton_v2.so.0.12.0": library("libaotriton_v2.so.0.12.0", needs[-1]),
            "torch/lib/libtorch_hip.so": hip(
                soname="libtorch_hip.so",
                needs=["libc10_hip.so", "libtorch_rocshmem.so", "libaotriton_v2.so.0.12.0", *needs],
                rpath=rpath,
            ),
            "torch/lib/libtorch.so": library("libtorch.so", "libtorch_cpu.so", "libtorch_hip.so"),
            "torch/lib/libtorch_python.so": library("libtorch_python.so", "libtorch.so"),
            "torch/lib/libtorch_global_deps.so": library("libtorch_global_deps.so", *needs),
        }

    def _cupy_and_hipcim(self, **link):
        def needing(*names):
            return self.shop.library(self.unit("filter", NEWER), needs=[soname("amdhip64"), *names], **link)

        return {
            "amd-cupy": {f"cupy/_core/core{MODULE}": self.shop.library(needs=[soname("amdhip64")], **link)},
            "amd-hipcim": {
                "cucim/clara/libcucim.so": needing(),
                "cucim/clara/cucim.kit.cuslide@25.10.00.so": needing("librocjpeg.so.1"),
            },
        }

    def _bundled(self):
        """pytorch.org's: ROCm is in torch/lib under bare names, and the system's libraries under their SONAMEs."""
        shop = self.shop

        def file(name):
            return soname(name) if name in SYSTEM else f"lib{name}.so"

        # One of PyTorch's units, MSLK's, is for the newer cards alone.
        units = [self.unit(f"operator{number}", NEWER if number == 0 else CARDS) for number in range(4)]
        torch = self._torch(
            functools.partial(shop.library, *units), [*map(file, FOR_TORCH), "libamdhip64.so"], "$ORIGIN"
        )
        torch |= {f"torch/lib/{soname(name)}": shop.library(soname=soname(name), rpath="$ORIGIN") for name in SYSTEM}
        for name, (_, needs) in (RUNTIME | MATH).items():
            code = [self.unit("kernel", WITH_CODE[name][1])] if name in WITH_CODE else []
            torch[f"torch/lib/{file(name)}"] = shop.library(
                *code, source=HIP * (name == "amdhip64"), soname=soname(name), needs=map(file, needs), rpath="$ORIGIN"
            )
        torch |= blas_indexes("torch/lib", CARDS) | {
            "torch/lib/libmagma.so": shop.library(self.unit("kernel"), needs=["libamdhip64.so"], rpath="$ORIGIN"),
            "torch/lib/libtorch_rocshmem.so": shop.library(source=ROCSHMEM, rpath="$ORIGIN"),
            "torch/share/libdrm/amdgpu.ids": "1.0.0",
            "torch/share/rccl/msccl-algorithms/allreduce-allpairs-8n-ll-32tb.xml": "<algo/>",
        }
        for gfx in CARDS:
            code = shop.code_object(kernels("gemm"), gfx)
            torch[f"torch/lib/rocblas/library/Kernels.so-000-{gfx}.hsaco"] = code
            torch[f"torch/lib/aotriton.images/amd-{gfx}/flash/attn_fwd/FONLY.aks2"] = "AKS2"
            torch[f"torch/share/miopen/db/{gfx}.HIP.fdb.txt"] = "solvers"
        return {
            "torch": torch,
            "torchvision": {"torchvision/_C.so": self.extension()},
            **self._cupy_and_hipcim(runpath="/opt/rocm/lib"),
        }

    def _split(self):
        """AMD's: ROCm is in packages of its own under its SONAMEs, and all GPU code in a kernel pack for each card."""
        shop, core, math = self.shop, "_rocm_sdk_core/lib", "_rocm_sdk_libraries/lib"
        sysdeps = f"{core}/rocm_sysdeps/lib"
        rpath = ":".join(["$ORIGIN", *(f"$ORIGIN/../../{folder}" for folder in (core, sysdeps, math))])

        def file(name):
            return soname(name).replace("lib", "librocm_sysdeps_", 1) if name in SYSTEM else soname(name)

        def pack(gfx, *keys):
            return kernel_pack(gfx, dict.fromkeys(keys, shop.code_object(kernels("kernel"), gfx)))

        files = {f"{sysdeps}/{file(name)}": shop.library(soname=file(name)) for name in SYSTEM}
        for name, (_, needs) in (RUNTIME | MATH).items():
            link = {"soname": file(name), "needs": [*map(file, needs)], "rpath": rpath}
            if name in WITH_CODE:
                library = shop.packed(f"lib/{file(name)}", f"../.kpack/{WITH_CODE[name][0]}_@GFXARCH@.kpack", **link)
            else:
                library = shop.library(source=HIP * (name == "amdhip64"), **link)
            files[f"{core if name in RUNTIME else math}/{file(name)}"] = library
        files |= {
            f"{core}/librocjpeg.so.1": shop.library(needs=[file("amdhip64"), "librocm_sysdeps_va.so.2"], rpath=rpath),
            f"{sysdeps}/librocm_sysdeps_va.so.2": shop.library(),
            f"{sysdeps}/librocm_sysdeps_gallium_drv_video.so": shop.library(),
        }
        hip = functools.partial(shop.packed, "torch/lib/libtorch_hip.so", "../.kpack/torch_@GFXARCH@.kpack", 4)
        vision = shop.packed("torchvision/_C.so", ".kpack/torchvision_@GFXARCH@.kpack", needs=["libtorch_hip.so"])
        contents = {
            "rocm-sdk-core": {path: data for path, data in files.items() if path.startswith(core)},
            "rocm-sdk-libraries": {path: data for path, data in files.items() if path.startswith(math)},
            "torch": self._torch(hip, [*map(file, FOR_TORCH)], rpath)
            | {
                "torch/_rocm_init.py": PRELOAD,
                "torch/lib/libtorch_rocshmem.so": shop.library(needs=[file("numa")], rpath=rpath),
            },
            "torchvision": {"torchvision/_C.so": vision},
            **self._cupy_and_hipcim(rpath=rpath),
        }
        for gfx in CARDS[:2]:
            keys = {}
            for name, (group, cards) in WITH_CODE.items():
                keys.setdefault(group, []).extend([f"lib/{file(name)}#0"] * (gfx in cards))
            contents[f"rocm-sdk-device-{gfx}"] = {
                **{f"_rocm_sdk_libraries/.kpack/{group}_{gfx}.kpack": pack(gfx, *keys[group]) for group in keys},
                **blas_indexes(math, [gfx], by_card=True),
                f"{math}/libMIOpenCKGroupedConv_{gfx}.so": shop.library(
                    self.unit("kernel", [gfx]), needs=[file("amdhip64")], rpath=rpath
                ),
                f"_rocm_sdk_libraries/.devel_links/{gfx}.json": "{}",
            }
            units = (f"torch/lib/libtorch_hip.so#{number}" for number in range(gfx not in NEWER, 4))
            contents[f"amd-torch-device-{gfx}"] = {f"torch/.kpack/torch_{gfx}.kpack": pack(gfx, *units)}
            contents[f"amd-torchvision-device-{gfx}"] = {
                f"torchvision/.kpack/torchvision_{gfx}.kpack": pack(gfx, "torchvision/_C.so#0")
            }
        return contents
