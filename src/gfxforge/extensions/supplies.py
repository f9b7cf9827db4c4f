"""The environment that a project is built and tested in: a cached prefix, and beside it what only PyPI has."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import distributions
from pathlib import Path

from rattler import MatchSpec, PackageRecord
from rattler.exceptions import InvalidMatchSpecError

from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.conda.closure import name_of
from gfxforge.core.errors import InputError, NotValidatedError
from gfxforge.core.files import locked
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import step
from gfxforge.envs.all_recipes import plan
from gfxforge.envs.catalog import SHADOWED
from gfxforge.envs.conda_solve import UnsolvableError
from gfxforge.lock.pypi import uv
from gfxforge.matrix import Architecture, Stack
from gfxforge.net.urls import redact
from gfxforge.scaffold import requirements
from gfxforge.scaffold.requirements import Translated
from gfxforge.scaffold.survey import WITH_HEADERS, Survey

_OURS = ("gfx-toolkit", "gfx-cuda-compat", "gfx-runtime")
# A setup.py often uses these without declaring them.
_BASE = ("numpy", "pytest", "pip", "setuptools", "wheel", "cmake", "make")


@dataclass(frozen=True)
class Bench:
    architecture: Architecture
    stack: Stack
    packages: tuple[str, ...]
    specs: tuple[str, ...]
    prefix: Path
    python_path: tuple[Path, ...] = ()
    # Whether the build is shown CUDA, whatever its scripts say of ROCm.
    shows_cuda: bool = False
    findings: tuple[Finding, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, architecture: Architecture, stack: Stack, survey: Survey | None = None) -> "Bench":
        """The toolkit and the emulator, with those of our packages that the project's code calls for."""
        wanted = [*survey.libraries, *(["triton-rocm"] if survey.triton else [])] if survey else []
        if not architecture.emulated:
            wanted = [name for name in wanted if name in WITH_HEADERS]
        packages = (*_OURS, architecture.name, *wanted)
        return cls(architecture, stack, packages, _BASE, emulated_prefix(packages, architecture, stack, _BASE))

    def with_requirements(self, needs: Translated) -> "Bench":
        findings = [finding for finding in needs.findings if finding.code != "not-on-conda-forge"]
        bench = replace(self, findings=(*self.findings, *findings)).with_specs(needs.specs)
        for requirement in needs.elsewhere:
            bench = bench.with_wheels(requirement)
        return bench

    def with_asked(self, specs: Iterable[str]) -> "Bench":
        """What the user names is installed as named: from conda-forge, or as pip would if it is not there."""
        for_conda, for_pip = [], []
        for spec in specs:
            is_place = "/" in spec or spec.endswith((".whl", ".tar.gz"))
            try:
                known = not is_place and requirements.conda_names([MatchSpec(spec).name.normalized], self.stack)
            except InvalidMatchSpecError:
                raise InputError(
                    f"--with {spec!r} is no package spec.", "Write it as conda does: 'scipy>=1.14'."
                ) from None
            if known:
                for_conda += [name + spec[len(name_of(spec)) :] for name in known.values()]
            else:
                for_pip.append(spec)
        bench = self.with_specs(for_conda)
        for requirement in for_pip:
            bench = bench.with_wheels(requirement)
        for finding in bench.findings[len(self.findings) :]:
            raise InputError(
                f"--with cannot be met: {finding.message.partition(', so ')[0]}.", "Check the name and version."
            )
        return bench

    def with_specs(self, specs: Iterable[str]) -> "Bench":
        """Bounds that cannot be met beside this PyTorch are let go, with a warning: they seldom matter to a kernel."""
        lacking = self._unmet(specs)
        if not lacking:
            return self
        packages = (*self.packages, *(name for name in map(name_of, lacking) if self._is_our_companion(name)))
        try:
            prefix = emulated_prefix(packages, self.architecture, self.stack, [*self.specs, *lacking])
        except UnsolvableError as error:
            explanation = error.message.partition("\n")[2]
            bounded = [spec for spec in lacking if spec != name_of(spec)]
            blamed = [spec for spec in bounded if re.search(rf"(?<![\w-]){re.escape(name_of(spec))} ", explanation)]
            if not bounded:
                fix = "Leave one out with --exclude NAME, or replace it with --override."
                raise NotValidatedError(error.message, fix) from None
            warnings = tuple(requirements.relaxed(spec, self.stack) for spec in blamed or bounded)
            loosened = [name_of(spec) if spec in (blamed or bounded) else spec for spec in lacking]
            return replace(self, findings=(*self.findings, *warnings)).with_specs(loosened)
        return replace(self, packages=packages, specs=(*self.specs, *lacking), prefix=prefix)

    def _is_our_companion(self, name: str) -> bool:
        """We package torchaudio and torchvision where conda-forge has none for the stack's PyTorch."""
        return name in SHADOWED and any(package.name == name for package in plan([], [self.architecture], self.stack))

    def with_wheels(self, requirement: str) -> "Bench":
        """From PyPI, or from the URL or path that `requirement` names. What the prefix has is not installed again."""
        key = hashlib.sha256(f"{self.prefix} {requirement}".encode()).hexdigest()[:12]
        folder = cache_entry("extensions", "wheels", key)
        with locked(folder.with_suffix(".lock"), redact(requirement)):
            if Path(requirement).exists() or not (folder / ".complete").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                try:
                    self._install(requirement, folder)
                except uv.UvError as error:
                    cause = " ".join(error.message.split())[:300]
                    message = f"{redact(requirement)} could not be installed, so it is left out: {cause}"
                    warning = Finding.warning("not-installed", message, "To take it from elsewhere, pass --override.")
                    return replace(self, findings=(*self.findings, warning))
                (folder / ".complete").touch()
        return replace(self, python_path=(*self.python_path, folder))

    def _install(self, requirement: str, folder: Path) -> None:
        sites = [str(site) for site in self.prefix.glob("lib/python3.??/site-packages")]
        present = {"torch", "triton", *filter(None, (found.metadata["Name"] for found in distributions(path=sites)))}
        (folder / ".present").write_text("\n".join(sorted(present)))
        options: list[str | Path] = ["--target", folder, "--python", self.prefix / "bin/python"]
        # As pip does, and as `lock` does: an extra index that has a package for another Python must not hide PyPI's.
        options += ["--index-strategy", "unsafe-best-match"]
        with step(f"installing {redact(requirement)}"):
            uv.run(["install", requirement, *options, "--excludes", folder / ".present"], Path.cwd())

    def _unmet(self, specs: Iterable[str]) -> list[str]:
        installed = (path.stem.rsplit("-", 2) for path in self.prefix.glob("conda-meta/*.json"))
        records = [PackageRecord(name, version, build, 0, "noarch") for name, version, build in installed]
        return [spec for spec in specs if not any(map(MatchSpec(spec).matches, records))]


def identity(bench: Bench, more: Sequence[object] = ()) -> str:
    parts = [bench.prefix, *bench.python_path, bench.shows_cuda, *more]
    return hashlib.sha256(json.dumps(list(map(str, parts))).encode()).hexdigest()[:16]
