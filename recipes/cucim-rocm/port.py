"""Installs the Python of cuCIM's unpacked wheel for ROCm's CuPy: port.py WHEEL_FOLDER SITE_PACKAGES VERSION"""

import re
import shutil
import sys
from pathlib import Path

# A file, a pattern that it must hold, and what takes its place.
EDITS = [
    # CuPy's header of std:: traits is for NVRTC. hipRTC gets the real ones, as in CuPy's own branch for HIP.
    (
        "skimage/_vendored/_ndimage_filters_core.py",
        r"#include <cupy/cuda_workaround.h>.*",
        "#include <cupy/float16.cuh>\n#include <type_traits>",
    ),
    ("skimage/_vendored/_ndimage_filters_core.py", r"template<> struct std::is_\w+<float16>.*\n", ""),
    ("skimage/measure/_regionprops_gpu_utils.py", r"#include <cupy/cuda_workaround.h>.*", "#include <stdint.h>"),
]

NO_READER = """raise ImportError(
    "cucim-rocm has no slide reader, as cuCIM's needs CUDA. Read slides with OpenSlide: "
    "in MONAI, WSIReader(backend='openslide')."
)
"""

METADATA = """Metadata-Version: 2.1
Name: cucim-rocm
Version: {version}
Summary: cuCIM's image processing on ROCm's CuPy
License: Apache-2.0
"""


def port(wheel: Path, site_packages: Path, version: str) -> None:
    package = site_packages / "cucim"
    shutil.copytree(wheel / "cucim", package, ignore=shutil.ignore_patterns("clara", "__main__.py"))
    (package / "clara.py").write_text(NO_READER)
    for name, pattern, replacement in EDITS:
        text, count = re.subn(pattern, replacement, (package / name).read_text())
        if not count:
            sys.exit(f"Error: {name} no longer holds {pattern}")
        (package / name).write_text(text)
    record = site_packages / f"cucim_rocm-{version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(METADATA.format(version=version))
    files = sorted(path.relative_to(site_packages) for path in package.rglob("*") if path.is_file())
    (record / "RECORD").write_text("".join(f"{path},,\n" for path in files))


if __name__ == "__main__":
    port(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
