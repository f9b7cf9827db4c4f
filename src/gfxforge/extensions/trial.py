"""Runs a project's own tests against a build of it, and supplies what they turn out to need."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import PathDistribution
from pathlib import Path

from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_entry, cache_tree
from gfxforge.extensions import blame, supplies
from gfxforge.extensions.builds import Build
from gfxforge.extensions.supplies import Bench
from gfxforge.hipcc import isolation
from gfxforge.matrix import Target
from gfxforge.nvcc import compilers, mirror
from gfxforge.scaffold import metadata, requirements
from gfxforge.scaffold.survey import Survey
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
class Trial:
    tree: Path
    survey: Survey
    build: Build
    arguments: Sequence[str]
    timeout: float
    overrides: requirements.Overrides
    sanitizes: bool
    suppressions: Sequence[sanitizer.Suppression]

    @property
    def site(self) -> Path:
        """Over the sources, as an in-place build would: tests get the built package however pytest sets their path."""
        return self.tree / "src" if any(self.tree.glob("src/*/__init__.py")) else self.tree

    def run(self, bench: Bench) -> Report:
        shutil.copytree(self.build.folder, self.site, dirs_exist_ok=True)
        (info,) = self.build.folder.glob("*.dist-info")
        lines = [
            *(PathDistribution(info).requires or ()),
            *metadata.group_requirements(self.tree, requirements.TEST_EXTRAS),
        ]
        bench = bench.with_requirements(
            requirements.for_conda(lines, bench.stack, requirements.TEST_EXTRAS, self.overrides)
        )
        self._join_shared_packages(bench)
        options = [*self._discovery()]
        absent: list[str] = []
        tried: set[str] = set()
        for _ in range(MAX_ATTEMPTS):
            report = self._attempt(bench, options, absent)
            said = "\n".join(case.message for case in report.tests if case.outcome == "failed")
            missing = [name for name in blame.missing_modules(said) if name not in absent and not self._is_own(name)]
            if missing:
                bench, lacking = with_modules(bench, [name for name in missing if name not in tried])
                absent += [name for name in missing if name in lacking or name in tried]
                tried.update(missing)
            elif _rejects_its_own_options(report) and "addopts=" not in options:
                options += ["-o", "addopts="]
            else:
                break
        return _excuse(report.with_changes(bench.findings, selection=" ".join(self.arguments) or "all"))

    def _attempt(self, bench: Bench, options: Sequence[str], absent: Sequence[str]) -> Report:
        links = self.tree.with_name("path")
        shutil.rmtree(links, ignore_errors=True)
        # Code that is compiled at import must not find the machine's toolkits either.
        visible = isolation.isolated(os.environ, links)
        # Installed in the prefix, its modules would find these by their run paths.
        libraries = [bench.prefix / "lib", *bench.prefix.glob("lib/python3.??/site-packages/torch/lib")]
        variables = dict.fromkeys(os.environ.keys() - visible.keys(), "") | {
            "PATH": os.pathsep.join([str(bench.prefix / "bin"), str(bench.prefix / "cuda/bin"), visible["PATH"]]),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, filter(None, [*libraries, visible.get("LD_LIBRARY_PATH")]))),
            "ROCM_HOME": str(bench.prefix / "rocm"),
            "PYTORCH_ROCM_ARCH": bench.architecture.name,
            "TRITON_CACHE_DIR": str(cache_tree("triton")),
            compilers.LINE_TABLES_VARIABLE: "1",
            mirror.PROJECT_VARIABLE: str(self.tree),
        }
        machine = cache_entry("extensions", "machines", f"{supplies.identity(bench)}.json")
        return project.test(
            bench.prefix,
            self.tree,
            [*options, *self.arguments],
            site=self.site,
            libraries=[self.site / name for name in self.build.kernels],
            gfx=Target(bench.architecture.name),
            timeout=self.timeout,
            setting=project.Setting(
                bench.python_path, variables, self.survey.triton, absent, self.sanitizes, self.suppressions, machine
            ),
        )

    def _join_shared_packages(self, bench: Bench) -> None:
        """A plug-in may install into a requirement's package, which would hide it from any other folder."""
        sites = [*bench.python_path, *bench.prefix.glob("lib/python3.??/site-packages")]
        for ours in self.build.folder.iterdir():
            hosts = [site / ours.name for site in sites if (site / ours.name / "__init__.py").exists()]
            if hosts and ours.is_dir() and not (ours / "__init__.py").exists():
                for folder in (hosts[0], ours):
                    shutil.copytree(folder, self.site / ours.name, dirs_exist_ok=True)

    def _discovery(self) -> Iterator[str]:
        """Projects that run their tests with unittest often have them in a plain test.py."""
        if not any(self.tree.glob("**/test_*.py")) and not any(self.tree.glob("**/*_test.py")):
            yield from ("-o", "python_files=test*.py")

    def _is_own(self, module: str) -> bool:
        """Such a module is missing because the project's tests cannot find it, which installing would only hide."""
        places = (path for ending in (".py", "/__init__.py") for path in self.tree.glob(f"**/{module}{ending}"))
        folders = (path.parents[path.name == "__init__.py"] for path in places)
        return any(not (folder / "__init__.py").exists() and "test" not in folder.name for folder in folders)


def with_modules(bench: Bench, modules: Sequence[str]) -> tuple[Bench, list[str]]:
    """For what is imported and not declared. Returns those that conda-forge lacks: a guess is not taken from PyPI."""
    names = {module: requirements.conda_names([module], bench.stack) for module in modules if module[0] != "_"}
    specs = [spec for found in names.values() for spec in found.values()]
    notes = (Finding.note("undeclared", f"{spec} is imported and not declared, and was installed.") for spec in specs)
    grown = replace(bench, findings=(*bench.findings, *notes)).with_specs(specs)
    return grown, [module for module in modules if not names.get(module)]


def _rejects_its_own_options(report: Report) -> bool:
    """Its configuration has options of plugins, such as those for coverage."""
    return any(case.name == session.STARTUP and "unrecognized arguments" in case.message for case in report.tests)


def _excuse(report: Report) -> Report:
    """A test has not shown the project to be wrong if it needs a module, or a compile, that we cannot give it."""
    cases, findings = [], []
    for case in report.tests:
        failure = case.message if case.outcome == "failed" else ""
        lack, nvidias = blame.lack(failure), _NEEDS_NVIDIA.search(failure)
        cases.append(case.model_copy(update={"outcome": "skipped"}) if lack or nvidias else case)
        if lack:
            findings.append(Finding.error("beyond-gfxforge", f"gfxforge cannot compile it: {lack[0]}", lack[1]))
        elif nvidias:
            message = f"tests that call on NVIDIA's own driver were not validated: {nvidias[0]}."
            fix = "They need a reference that runs on the CPU, or leave them out with -k."
            findings.append(Finding.error("beyond-gfxforge", message, fix))
        elif case.outcome == "skipped" and (absent := _NEEDS_ABSENT.search(case.message)):
            message = f"tests that need the module {absent[1]} were not run: it could not be installed."
            findings.append(
                Finding.error("missing-module", message, "Supply it with --with, or leave them out with -k.")
            )
    return report.with_changes(dict.fromkeys(findings), tests=cases)
