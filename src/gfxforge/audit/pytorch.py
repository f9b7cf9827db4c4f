"""Which PyTorch an environment holds, learnt without importing it."""

import re
from contextlib import suppress
from dataclasses import dataclass

from gfxforge.audit.package import MAX_DOCUMENT_BYTES, release
from gfxforge.audit.prefix import Prefix
from gfxforge.core.files import decode
from gfxforge.formats.region import opened


@dataclass(frozen=True)
class Torch:
    version: str
    hip: str | None
    cuda: str | None

    @property
    def rocm(self) -> tuple[int, ...]:
        """The major and minor version of its ROCm, or nothing. HIP's own version differs from ROCm 10 on."""
        return release(self.version.partition("+rocm")[2] or self.hip or "")[:2]


def installed_torch(prefix: Prefix) -> Torch | None:
    """From the text of `torch/version.py`, as importing PyTorch can hang on the very nodes that need a doctor."""
    for folder in prefix.site_packages:
        with suppress(OSError):  # audit has a finding for a file that cannot be opened
            if (file := folder / "torch/version.py").is_file():
                with opened(file) as region:
                    text = decode(region.peek(0, MAX_DOCUMENT_BYTES))
                values = dict(re.findall(r"""^(\w+)[^=\n]*= *['"]([^'"\n]*)['"]""", text, re.MULTILINE))
                return Torch(values.get("__version__", ""), values.get("hip"), values.get("cuda"))
    # Failing that, the name of its record: torch-2.13.0+cu128.dist-info or pytorch-2.13.0-cpu_mkl_0.json.
    wheels = (path for folder in prefix.site_packages for path in folder.glob("torch-*.dist-info"))
    for record in (*wheels, *prefix.root.glob("conda-meta/pytorch-[0-9]*.json")):
        version = record.stem.partition("-")[2]
        builds = dict(re.findall(r"[+-](rocm|cu)(?:da)?([\d.]+)", version))
        return Torch(version, builds.get("rocm"), builds.get("cu"))
    return None
