"""One `gfxforge build`: recipes and vendor wheels, into one channel."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rattler import MatchSpec

from gfxforge import matrix
from gfxforge.build import native, preflight, runner, vendor
from gfxforge.build.channel import Channel
from gfxforge.build.job import build_planned
from gfxforge.build.planning import Planned, plan
from gfxforge.build.prefixes import EMULATOR_LABEL
from gfxforge.build.wheels import write_wheel
from gfxforge.errors import InputError
from gfxforge.matrix import Architecture, Stack
from gfxforge.node import detect_target
from gfxforge.progress import log

if TYPE_CHECKING:
    from gfxforge.build.cluster import Options

RUNTIME = "gfx-runtime"


@dataclass(frozen=True)
class Row:
    name: str
    build: str
    status: str

    @classmethod
    def of(cls, file: Path, new: bool) -> "Row":
        name, version, build = file.stem.rsplit("-", 2)
        return cls(name, f"{version}-{build}", "added" if new else "up to date")


@dataclass(frozen=True)
class Request:
    planned: list[Planned]
    vendor_names: list[str]
    architectures: list[Architecture]
    stack: Stack
    channel: Channel
    vendor_wheels: Path | None

    @classmethod
    def parse(
        cls,
        packages: Sequence[str],
        gfx: Sequence[str],
        stack_name: str | None,
        channel: Path,
        native_python: str | None,
        vendor_wheels: Path | None,
    ) -> "Request":
        data = matrix.load()
        stack = data.stack(stack_name)
        named = [str(detect_target()) if each.strip().lower() == "auto" else each for each in gfx]
        architectures = data.select(named, stack)
        if ":/" in str(channel):
            raise InputError("--channel is a URL, and a build needs a folder.", "Build into a folder, then upload it.")
        site = native.probe(native_python) if native_python else None
        if site:
            data.select([each.name for each in architectures], stack.model_copy(update={"rocm": site.rocm}))
        names = [name.strip().lower() for name in packages]
        # The runtime's name alone means the emulator's build. The vendor's comes with its PyTorch.
        from_vendor = [name for name in names if name in vendor.names(stack) - {RUNTIME}]
        if "pytorch" in from_vendor or vendor_wheels:
            from_vendor.append(RUNTIME)
        ours = [name for name in names if name == RUNTIME or name not in from_vendor]
        holders = [f"gfx-stack-{stack.name}", *(each.name for each in architectures)]
        if not names:
            ours = _unasked(plan([], architectures, stack, site))
        planned = plan(ours + holders, architectures, stack, site)
        return cls(planned, from_vendor, architectures, stack, Channel(channel.absolute()), vendor_wheels)

    def carry_out(self, wheel_folder: Path | None = None, slurm: "Options | None" = None) -> list[Row]:
        if slurm:
            from gfxforge.build import cluster  # submitit is slow to import

            built = cluster.build(self.planned, self.channel, slurm)
        else:
            built = build_planned(self.planned, self.channel.path)
        for each in built:
            if wheel_folder and each.package.extra.get("gpu_code") and each.package.extra.get("pypi"):
                log.info("wrote %s", write_wheel(each, self.stack, wheel_folder))
        rows = [Row.of(each.file, each.new) for each in built]
        if self.vendor_names:
            before = set(self.channel.path.glob("*/*.conda"))
            provided = vendor.provide(
                self.vendor_names, self.architectures, self.stack, self.channel.path, self.vendor_wheels
            )
            rows += [Row.of(file, file not in before) for each in provided if (file := self.channel.find(each))]
        return rows

    def stage(self, root: Path) -> list[Path]:
        """One folder for each package, in the order in which to build them."""
        preflight.check(self.planned)
        folders = [root / f"{package.name}-{package.build_prefix}" for package in self.planned]
        for package, folder in zip(self.planned, folders, strict=True):
            if folder.exists():
                raise InputError(f"{folder} exists already.", "Give --stage a new folder.")
            runner.stage(package, self.channel.next_number(package), folder)
        return folders

    def advice(self) -> str:
        """How to install what was built, and what is still missing for that."""
        on_the_runtime = (each for each in self.planned if any(spec.split()[0] == RUNTIME for spec in each.depends))
        extensions = list(dict.fromkeys(each.name for each in on_the_runtime if each.extra.get("gpu_code")))
        specs = " ".join([*extensions, self.architectures[0].name])
        main, emulator = (shlex.quote(str(self.channel.folder(label))) for label in (None, EMULATOR_LABEL))
        lines = [f"The channel is {self.channel.path}."]
        if not extensions:
            return lines[0]
        lines += ["With no GPU, in the emulator:", f"  conda install -c {emulator} -c conda-forge -c {main} {specs}"]
        builds = (record["build"] for record in self.channel.records() if record["name"] == RUNTIME)
        if any(build.startswith(f"{self.stack.name}_") for build in builds):
            lines.append("On an AMD GPU:")
        else:
            lines += [
                f"On an AMD GPU the solve fails until the vendor's PyTorch for {self.stack.name} is in the channel:",
                f"  gfxforge build pytorch --stack {self.stack.name} --channel {main}",
            ]
        return "\n".join([*lines, f"  conda install -c {main} -c conda-forge {specs} gfx-stack-{self.stack.name}"])


def _unasked(everything: Sequence[Planned]) -> list[str]:
    """What a build with no names makes: not what is built on request, nor anything that needs that."""
    held_back: set[str] = set()
    for package in everything:  # each comes after what it needs
        needs = {
            *(each.name for each in package.built_with),
            *(MatchSpec(spec).name.normalized for spec in package.depends),
        }
        if package.extra.get("on_request") or needs & held_back:
            held_back.add(package.name)
    return [package.name for package in everything if package.name not in held_back]
