"""Hipifies, in place, those of lantern's files that use CUDA."""

import re
import shutil
import sys
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

USES_CUDA = re.compile(r"#\s*include\s*<(cuda|ATen/cuda/|c10/cuda/)|__global__|__NVCC__")

# Not as torch.utils.hipify: an old PyTorch may no longer import, and hipify needs none of it.
sys.path.append(str(distribution("torch").locate_file("torch/utils")))
hipify = import_module("hipify.hipify_python").hipify

root = Path(sys.argv[1]).resolve()
sources = (path for path in sorted((root / "src").rglob("*")) if path.suffix in (".cpp", ".cu", ".h", ".hpp"))
files = [path for path in sources if USES_CUDA.search(path.read_text(errors="replace"))]
for path in files:
    # Upstream defines __NVCC__ to turn on its GPU code. HIP's headers would take that for NVIDIA's compiler.
    path.write_bytes(path.read_bytes().replace(b"__NVCC__", b"USE_ROCM"))

names = [str(path) for path in files]
results = hipify(
    str(root), output_directory=str(root), extra_files=names, hipify_extra_files_only=True, is_pytorch_extension=True
)
for name in names:
    # It writes under new names, and upstream's CMake lists the old ones. Before PyTorch 2.1 a result was a dict.
    result = results[name]
    hipified = result["hipified_path"] if isinstance(result, dict) else result.hipified_path
    if hipified and hipified != name:
        shutil.copyfile(hipified, name)
