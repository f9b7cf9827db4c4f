"""Runs a project's own tests against a build of it, and supplies what they turn out to need."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_entry, cache_tree
from gfxforge.extensions import compiles, lacks, widths
from gfxforge.extensions.builds import Build
from gfxforge.extensions.compiles import Compiles
from gfxforge.extensions.environment import Environment
from gfxforge.hipcc import isolation
from gfxforge.matrix import Stack, Target
from gfxforge.nvcc.reading import IS_HIP
from gfxforge.pins.lockfile import digest
from gfxforge.scaffold import metadata, requirements
from gfxforge.scaffold.scan import SourceScan
from gfxforge.validate import project, sanitizer, session
from gfxforge.validate.report import Report

MAX_ATTEMPTS = 6
# Numba's CUDA, PyCUDA, NVML and the like, which tests use for their reference or to size themselves.
_NEEDS_NVIDIA = re.compile(
    r"CudaSupportError|NvvmSupportError|NVMLError_\w+|lib(?:cuda|nvidia-ml)\.so[.\d]*: cannot open shared object file"
    r"|No such file or directory: 'nvidia-smi'"
)
_NEEDS_ABSENT = re.compile(r"needs the missing module (\w+)")


@dataclass(frozen=True)
class Options:
    arguments: Sequence[str]  # pytest's
    timeout: float
    sanitizes: bool
    suppressions: Sequence[sanitizer.Suppression]
    devices: int | None


@dataclass(frozen=True)
class ProjectTests:
    # A copy of the project, which this may change.
    tree: Path
    scan: SourceScan
    build: Build
    options: Options
    # Where to record the launches, if they are to be compared with another card's.
    recorded: widths.Run | None = None

    @property
    def site(self) -> Path:
        """Over the sources, as an in-place build would: tests get the built package however pytest sets their path."""
        return self.tree / "src" if any(self.tree.glob("src/*/__init__.py")) else self.tree

    def run(self, environment: Environment) -> tuple[Report, Compiles]:
        """The report, and what was compiled as the tests ran."""
        shutil.copytree(self.build.folder, self.site, dirs_exist_ok=True)
        environment = environment.with_requirements(self._requirements(environment.stack))
        options, absent = [*self._discovery()], list[str]()
        for _ in range(MAX_ATTEMPTS):
            prefix, findings = environment.install()
            report = self._attempt(prefix, Target(environment.architecture.name), options, absent)
            said = "\n".join(case.message for case in report.tests if case.outcome == "failed")
            if missing := [name for name in lacks.missing_modules(said) if name not in absent and not self._has(name)]:
                absent += [name for name in missing if environment.with_modules([name]) == environment]
                environment = environment.with_modules(missing)
            elif _rejects_its_own_options(report) and "addopts=" not in options:
                options += ["-o", "addopts="]
            else:
                break
        compiled = Compiles.read(self.tree.with_name("compiles"), self.tree)
        # The layer has PyTorch build such code again, as HIP.
        compiled.errors = [output for output in compiled.errors if IS_HIP not in output]
        return _excuse(report.with_changes(findings, selection=" ".join(self.options.arguments) or "all")), compiled

    def _requirements(self, stack: Stack) -> list[Requirement]:
        """Those of the project and of its tests, and the plug-ins that its pytest settings may count on."""
        (info,) = self.build.folder.glob("*.dist-info")
        distribution = PathDistribution(info)
        lines, every_extra = distribution.requires or [], distribution.metadata.get_all("Provides-Extra", [])
        own, extras = canonicalize_name(distribution.name), [*requirements.TEST_EXTRAS]
        tests = [*lines, *metadata.group_requirements(self.tree, extras)]
        # An extra may name others of the same project.
        for _ in every_extra:
            found = requirements.applicable(tests, stack, extras)
            extras += [extra for one in found if canonicalize_name(one.name) == own for extra in one.extras]
        anywhere = requirements.applicable([*lines, *metadata.development_requirements(self.tree)], stack, every_extra)
        plugins = [one for one in anywhere if canonicalize_name(one.name).startswith("pytest-")]
        wanted = [*requirements.applicable(tests, stack, extras), *plugins]
        return [one for one in wanted if canonicalize_name(one.name) != own]

    def _attempt(self, prefix: Path, gfx: Target, options: Sequence[str], absent: Sequence[str]) -> Report:
        self._join_shared_packages(prefix)
        setting = project.Setting(
            variables=self._variables(prefix, gfx) | self._recording(),
            seeds=self.recorded is not None,
            counts_triton=self.scan.triton,
            absent=absent,
            devices=self.options.devices,
            sanitizes=self.options.sanitizes,
            suppressions=self.options.suppressions,
            machine_file=cache_entry("extensions", "machines", f"{digest(str(prefix))[:16]}.json"),
        )
        return project.test(
            prefix,
            self.tree,
            [*options, *self.options.arguments],
            site=self.site,
            libraries=[self.site / name for name in self.build.kernels],
            gfx=gfx,
            timeout=self.options.timeout,
            setting=setting,
        )

    def _variables(self, prefix: Path, gfx: Target) -> dict[str, str]:
        links, record = self.tree.with_name("path"), self.tree.with_name("compiles")
        shutil.rmtree(links, ignore_errors=True)
        record.unlink(missing_ok=True)
        # Code that is compiled at import must not find the machine's toolkits either.
        visible = isolation.isolated(os.environ, links)
        # Installed in the prefix, its modules would find these by their run paths.
        libraries = [prefix / "lib", *prefix.glob("lib/python3.??/site-packages/torch/lib")]
        return dict.fromkeys(os.environ.keys() - visible.keys(), "") | {
            "PATH": os.pathsep.join([str(prefix / "bin"), visible["PATH"]]),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, filter(None, [*libraries, visible.get("LD_LIBRARY_PATH")]))),
            "ROCM_HOME": str(prefix / "rocm"),
            "PYTORCH_ROCM_ARCH": gfx.processor,
            "GFXFORGE_EMULATOR_GFX": gfx.processor,
            "TRITON_CACHE_DIR": str(cache_tree("triton")),
            **compiles.variables(record, self.tree, self.scan.stock),
        }

    def _recording(self) -> dict[str, str]:
        if not self.recorded:
            return {}
        # Both cards must be given the same, and a set's order may decide that.
        return self.recorded.start() | {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0")}

    def _join_shared_packages(self, prefix: Path) -> None:
        """A plug-in may install into a requirement's package, which would hide it from any other folder."""
        for ours in self.build.folder.iterdir():
            for host in prefix.glob("lib/python3.??/site-packages"):
                if (
                    (host / ours.name / "__init__.py").exists()
                    and ours.is_dir()
                    and not (ours / "__init__.py").exists()
                ):
                    for folder in (host / ours.name, ours):
                        shutil.copytree(folder, self.site / ours.name, dirs_exist_ok=True)

    def _discovery(self) -> Iterator[str]:
        """Projects that run their tests with unittest often have them in a plain test.py."""
        if not any(self.tree.glob("**/test_*.py")) and not any(self.tree.glob("**/*_test.py")):
            yield from ("-o", "python_files=test*.py")

    def _has(self, module: str) -> bool:
        """Such a module is missing because the project's tests cannot find it, which installing would only hide."""
        places = (path for ending in (".py", "/__init__.py") for path in self.tree.glob(f"**/{module}{ending}"))
        folders = (path.parents[path.name == "__init__.py"] for path in places)
        return any(not (folder / "__init__.py").exists() and "test" not in folder.name for folder in folders)


def _rejects_its_own_options(report: Report) -> bool:
    """Its configuration has options of plugins that it does not declare, such as those for coverage."""
    return any(case.name == session.STARTUP and "unrecognized arguments" in case.message for case in report.tests)


def _excuse(report: Report) -> Report:
    """A test has not shown the project to be wrong if it needs a module or a driver that we cannot give it."""
    cases, findings = [], []
    for case in report.tests:
        nvidias = _NEEDS_NVIDIA.search(case.message) if case.outcome == "failed" else None
        cases.append(case.model_copy(update={"outcome": "skipped"}) if nvidias else case)
        if nvidias:
            message = f"tests that call on NVIDIA's own driver were not validated: {nvidias[0]}."
            fix = "They need a reference that runs on the CPU, or leave them out with -k."
            findings.append(Finding.error("beyond-gfxforge", message, fix))
        elif case.outcome == "skipped" and (absent := _NEEDS_ABSENT.search(case.message)):
            message = f"tests that need the module {absent[1]} were not run: it could not be installed."
            findings.append(
                Finding.error("missing-module", message, "Supply it with --with, or leave them out with -k.")
            )
    return report.with_changes(dict.fromkeys(findings), tests=cases)
