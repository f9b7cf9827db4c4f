"""Where the compilers are, and the flags that keep them inside the prefix."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

TRIPLE = "x86_64-conda-linux-gnu"

# Relative to site-packages: pytorch.org's wheels keep the HIP runtime in the first, AMD's in the others.
VENDOR_LIBRARY_FOLDERS = (
    "torch/lib",
    "_rocm_sdk_core/lib",
    "_rocm_sdk_core/lib/rocm_sysdeps/lib",
    "_rocm_sdk_libraries/lib",
)

# Packages that shape the machine code, as the device libraries do, without appearing in any dependency file.
_CODE_GENERATORS = ("libclang-cpp", "libllvm", "lld-", "gcc_impl", "binutils_impl")
# As PyTorch's own HIP build: without it clang mangles some templates differently from GCC, and so from the vendor.
SAME_MANGLING = "-fclang-abi-compat=17"


def default_architectures() -> list[str]:
    return re.findall(r"[^;,\s]+", os.environ.get("PYTORCH_ROCM_ARCH", ""))


@dataclass(frozen=True)
class Toolkit:
    prefix: Path

    @classmethod
    def installed(cls) -> "Toolkit":
        return cls(Path(__file__).absolute().parents[3])

    @property
    def rocm_home(self) -> Path:
        return self.prefix / "rocm"

    @property
    def rocm_version(self) -> tuple[int, ...]:
        return tuple(map(int, (self.rocm_home / ".info/version").read_text().split(".")))

    @property
    def hip_version(self) -> str:
        header = (self.rocm_home / "include/hip/hip_version.h").read_text()
        return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))

    @property
    def identity(self) -> str:
        records = sorted(record.name for record in (self.prefix / "conda-meta").iterdir())
        bitcode = hashlib.sha256()
        for file in sorted((self.rocm_home / "amdgcn/bitcode").iterdir()):
            bitcode.update(file.read_bytes())
        return " ".join([*(name for name in records if name.startswith(_CODE_GENERATORS)), bitcode.hexdigest()])

    def program(self, name: str) -> str:
        return str(self.prefix / "bin" / name)

    def gcc(self, name: str) -> list[str]:
        return [self.program(f"{TRIPLE}-{name}"), "-no-canonical-prefixes", "-fno-canonical-system-headers"]

    def clang(self) -> list[str]:
        # conda-forge's default configuration would add the prefix to every run path.
        return [
            self.program("clang++"),
            "--no-default-config",
            "-no-canonical-prefixes",
            f"--target={TRIPLE}",
            f"--sysroot={self.prefix / TRIPLE / 'sysroot'}",
            f"--gcc-toolchain={self.prefix}",
        ]

    def hip_clang(self) -> list[str]:
        major, minor, _ = self.rocm_version
        return [
            *self.clang(),
            f"--rocm-path={self.rocm_home}",
            # Or clang would take HIP's headers from $HIP_PATH.
            f"--hip-path={self.rocm_home}",
            f"--rocm-device-lib-path={self.rocm_home / 'amdgcn/bitcode'}",
            f"--hip-version={major}.{minor}.0",
            "-D__HIP_PLATFORM_AMD__=1",
            SAME_MANGLING,
        ]

    def with_torch_overlay(self, flags: list[str]) -> list[str]:
        """With the headers that a ROCm build of PyTorch hipifies in place. They must come before CPU PyTorch's own."""
        folder = str(self.rocm_home / "torch-overlay")
        wanted = {"-DUSE_ROCM", "-DUSE_ROCM=1"} & set(flags) and folder not in flags and Path(folder).is_dir()
        return ["-I", folder, *flags] if wanted else flags
