"""One `gfxforge build`: recipes and vendor wheels, into one channel."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rattler import MatchSpec

from gfxforge import matrix
from gfxforge.builder import runner, simple_index
from gfxforge.builder.job import build_planned
from gfxforge.builder.prefixes import EMULATOR_LABEL
from gfxforge.builder.vendor import provide
from gfxforge.builder.wheels import write_wheel
from gfxforge.conda.channel import Channel
from gfxforge.core.errors import InputError
from gfxforge.core.progress import log
from gfxforge.envs.all_recipes import plan
from gfxforge.matrix import Architecture, Stack
from gfxforge.node import detect_target
from gfxforge.recipes import native, preflight, vendor
from gfxforge.recipes.planning import Planned

if TYPE_CHECKING:
    from gfxforge.builder.cluster import Options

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
class BuildRequest:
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
    ) -> "BuildRequest":
        data = matrix.load()
        stack = data.stack(stack_name)
        named = [str(detect_target()) if word.strip().lower() == "auto" else word for word in gfx]
        architectures = data.select(named, stack)
        if ":/" in str(channel):
            raise InputError("--channel is a URL, and a build needs a folder.", "Build into a folder, then upload it.")
        site = native.probe(native_python) if native_python else None
        if site:
            data.select(
                [architecture.name for architecture in architectures], stack.model_copy(update={"rocm": site.rocm})
            )
        names = [name.strip().lower() for name in packages]
        # The runtime's name alone means the emulator's build. The vendor's comes with its PyTorch.
        from_vendor = [name for name in names if name in vendor.names(stack) - {RUNTIME}]
        if "pytorch" in from_vendor or vendor_wheels:
            from_vendor.append(RUNTIME)
        ours = [name for name in names if name == RUNTIME or name not in from_vendor]
        holders = [f"gfx-stack-{stack.name}", *(architecture.name for architecture in architectures)]
        if not names:
            ours = _unasked(plan([], architectures, stack, site))
        planned = plan(ours + holders, architectures, stack, site)
        return cls(planned, from_vendor, architectures, stack, Channel(channel.absolute()), vendor_wheels)

    def carry_out(self, wheel_folder: Path | None = None, slurm: "Options | None" = None) -> list[Row]:
        if slurm:
            from gfxforge.builder import cluster  # submitit is slow to import

            built = cluster.build(self.planned, self.channel, slurm)
        else:
            built = build_planned(self.planned, self.channel.path)
        for result in built:
            if result.package.extra.get("gpu_code") and result.package.extra.get("pypi"):
                simple_index.publish(result, self.stack, self.channel)
                if wheel_folder:
                    log.info("wrote %s", write_wheel(result, self.stack, wheel_folder))
        rows = [Row.of(result.file, result.new) for result in built]
        if self.vendor_names:
            before = set(self.channel.path.glob("*/*.conda"))
            provided = provide(self.vendor_names, self.architectures, self.stack, self.channel.path, self.vendor_wheels)
            rows += [Row.of(file, file not in before) for package in provided if (file := self.channel.find(package))]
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
        on_the_runtime = (
            package for package in self.planned if any(spec.split()[0] == RUNTIME for spec in package.depends)
        )
        extensions = list(dict.fromkeys(package.name for package in on_the_runtime if package.extra.get("gpu_code")))
        specs = " ".join([*extensions, self.architectures[0].name])
        main, emulator = (shlex.quote(str(self.channel.folder(label))) for label in (None, EMULATOR_LABEL))
        lines = [f"The channel is {self.channel.path}."]
        if not extensions:
            return lines[0]
        if any(package.site for package in self.planned):
            wheels = "Add --wheel DIR for wheels, and install them beside that PyTorch with `pip install --no-deps`."
            return "\n".join([*lines, "These builds are for the PyTorch of --native.", wheels])
        lines += ["With no GPU, in the emulator:", f"  conda install -c {emulator} -c conda-forge -c {main} {specs}"]
        builds = (record["build"] for record in self.channel.records() if record["name"] == RUNTIME)
        if any(build.startswith(f"{self.stack.tag}_") for build in builds):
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
            *(tool.name for tool in package.built_with),
            *(MatchSpec(spec).name.normalized for spec in package.depends),
        }
        if package.extra.get("on_request") or needs & held_back:
            held_back.add(package.name)
    return [package.name for package in everything if package.name not in held_back]
