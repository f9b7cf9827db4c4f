"""`gfx-with-cuda COMMAND...`: runs a project's build as on a machine with CUDA, an A100 and no ROCm."""

import os
from pathlib import Path

from ..hipcc import record
from ..hipcc.toolkit import Toolkit
from . import queries, switches


def main(argv: list[str]) -> None:
    home = Toolkit.installed().prefix / "cuda"
    wanted = switches.switched_on(switches.scripts_of(Path.cwd()))
    if given := {name: value for name, value in wanted.items() if name not in os.environ}:
        script = str(Path("setup.py").absolute())
        helps = (record.Help("switch", script, 0, f"{name}={value}") for name, value in given.items())
        record.add(source=script, help=[item._asdict() for item in helps])
    defaults = given | {"CMAKE_TOOLCHAIN_FILE": str(Path(__file__).with_name("cmake") / "toolchain.cmake")}
    variables = {
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_BIN_PATH", "CUDAToolkit_ROOT"), str(home)),
        "PATH": os.pathsep.join([str(home / "bin"), str(home / "compilers"), os.environ.get("PATH", os.defpath)]),
        "CC": str(home / "compilers/gcc"),
        "CXX": str(home / "compilers/g++"),
        "CUDACXX": str(home / "bin/nvcc"),
        "CUDAARCHS": str(queries.CAPABILITY),
        "TORCH_CUDA_ARCH_LIST": str(queries.CAPABILITY / 10),
        "GFXFORGE_CUDA_VERSION": queries.RELEASE,
        "GFXFORGE_CUDA_COMPAT": "1",
        # Shown CUDA, PyTorch puts ccache in front of the compilers, where it knows neither the card nor the layer.
        "TORCH_NO_COMPILER_WRAPPER": "1",
    }
    os.execve(argv[0], argv, {**defaults, **os.environ, **variables})
