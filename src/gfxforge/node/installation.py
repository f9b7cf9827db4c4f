"""What a prefix holds, as far as `doctor` needs to know: read quickly, however large its libraries are."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from gfxforge import matrix
from gfxforge.audit.alternatives import set_aside
from gfxforge.audit.binary import Scanner
from gfxforge.audit.libraries import is_bundled, processors_in
from gfxforge.audit.package import PackageMetadata, installed, release
from gfxforge.audit.prefix import Prefix
from gfxforge.audit.pytorch import Torch, installed_torch
from gfxforge.audit.subject import Subject, read_libraries
from gfxforge.core.errors import InputError
from gfxforge.formats.region import MalformedError
from gfxforge.matrix import Stack, Target


class Installation:
    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        self.prefix, self.environ = Prefix(root), environ
        try:
            self.packages: list[PackageMetadata] = installed(self.prefix)
        except MalformedError as error:
            raise InputError(f"cannot read {root}: {error}.", "Install that package again.") from None

    def has(self, name: str) -> bool:
        return any(package.name == name for package in self.packages)

    @cached_property
    def subject(self) -> Subject:
        """Its libraries, for the audit's rules. Of each, only the first translation units are read."""
        subject = read_libraries(self.prefix, Scanner(keep=0, quick=True), self.packages)
        set_aside(subject, self.environ)
        return subject

    @cached_property
    def torch(self) -> Torch | None:
        return installed_torch(self.prefix)

    @cached_property
    def rocm(self) -> tuple[int, ...]:
        """Its ROCm's major and minor version, or nothing."""
        if stack := self._named_stack():
            return release(stack.rocm)[:2]
        return self.torch.rocm if self.torch else ()

    def _named_stack(self) -> Stack | None:
        return next((stack for stack in matrix.load().stacks.values() if self.has(f"gfx-stack-{stack.name}")), None)

    @property
    def stack(self) -> Stack | None:
        alike = (stack for stack in matrix.load().stacks.values() if release(stack.rocm)[:2] == self.rocm)
        return self._named_stack() or next(alike, None)

    @cached_property
    def builds(self) -> dict[str, list[Target]]:
        """What each package or library was built for. Those that differ only in their architecture count as one."""
        found: dict[str, list[Target]] = {}
        for name, targets in self._parts():
            found.setdefault(re.sub(r"gfx[0-9a-f]{3,4}\b(:\w+[+-])*", "ARCH", name), []).extend(targets)
        return found

    def _parts(self) -> Iterator[tuple[str, list[Target]]]:
        for package in self.packages:
            if package.named_targets:
                yield package.name, package.named_targets
            parts = (name for name in package.optional if name.startswith("amd-torch-device-") and processors_in(name))
            yield from ((name, []) for name in parts)
        folders = tuple(f"{folder}/" for folder in self.prefix.site_packages)
        for entry in self.prefix.entries:
            if entry.name.endswith(".kpack") and (named := processors_in(entry.name)):
                # The SDK has no pack of some libraries for some cards.
                part = Path(entry.path).parent if is_bundled(entry.path) else entry.path
                yield self.prefix.relative(str(part)), named
        for library in self.subject.hosts:
            if library.location.startswith(folders) and library.kernel_counts:
                yield library.path, list(library.kernel_counts)
