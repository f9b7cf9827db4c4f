"""Whether LD_LIBRARY_PATH puts another ROCm in place of an environment's own, by the tags of the files concerned."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gfxforge.audit.binary import Binary
from gfxforge.audit.libraries import ROCM_LIBRARY
from gfxforge.audit.package import release
from gfxforge.audit.rules.claims import uses_torch
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine, names_in

# Apptainer and Singularity always have it on the path, and fill it from the host under --rocm.
_BINDS = "/.singularity.d/libs"
_WITHOUT_BINDS = "apptainer exec --bind /dev/kfd,/dev/dri IMAGE COMMAND  # without --rocm"
# What `import torch` loads, in order. AMD's builds first load the SDK's libraries by their full paths.
_SDK_LIBRARY = re.compile(r"/_rocm_sdk_(core|libraries)\w*/lib/[^/]+$")
_IMPORT_TORCH = (r"/torch/lib/libtorch_global_deps\.so$", r"/torch/_C\.[^/]*so$", r"/torch/lib/libtorch_hip\.so$")


class _Process:
    """glibc's search: what is loaded already, then DT_RPATH, then LD_LIBRARY_PATH, then DT_RUNPATH."""

    def __init__(self, installation: Installation, path: Mapping[str, Sequence[str]], foreign: Sequence[str]) -> None:
        self.loader, self.path, self.foreign = installation.subject.loader, path, foreign
        python = self.loader.file(f"{installation.prefix.root}/bin/python")
        self.lent_by_python = self._rpath(self.loader.binary(python)) if python else []
        self.shadowed: dict[str, str] = {}  # the name, and the library that asked for it
        self.judged: set[str] = set()

    def _rpath(self, binary: Binary) -> list[str]:
        return [] if binary.elf.runpath else self.loader.search_path(binary)

    def _first(self, folders: Sequence[str], name: str) -> str | None:
        return next(filter(None, (self.loader.file(f"{folder}/{name}") for folder in folders)), None)

    def load(self, library: Binary, loaded: set[str]) -> None:
        """`loaded` has the names, SONAMEs and paths of what the process holds, and grows."""
        queue = [] if library.location in loaded else [(library, self.lent_by_python)]
        loaded.update([library.location, library.elf.soname or ""])
        for needer, lent in queue:
            rpath = [*self._rpath(needer), *lent]
            for name in needer.elf.needed:
                self.judged.add(name)
                if name not in loaded and (found := self._find(needer, name, rpath)) and found not in loaded:
                    queue.append((self.loader.binary(found), rpath))
                    loaded.update([found, queue[-1][0].elf.soname or ""])
                loaded.add(name)

    def _find(self, needer: Binary, name: str, rpath: Sequence[str]) -> str | None:
        if not needer.elf.runpath and (found := self._first(rpath, name)):
            return found
        by_runpath = self._first(self.loader.search_path(needer), name)
        if (entry := next((entry for entry, names in self.path.items() if name in names), None)) is None:
            return by_runpath
        if entry not in self.foreign:
            return self._first([entry], name)
        # A library whose tags lead to no copy of the prefix's is meant to take the system's.
        if by_runpath or self._first([str(Path(needer.location).parent)], name):
            self.shadowed.setdefault(name, needer.path)
        return None


def _replaced(installation: Installation, machine: Machine, rocm: Mapping[str, list[str]]) -> dict[str, str] | None:
    """The prefix's libraries that lose to those in `rocm`, each with one that needs it. None where no tag tells."""
    process, hosts = _Process(installation, machine.library_path, list(rocm)), installation.subject.hosts
    preloads = any((folder / "torch/_rocm_init.py").is_file() for folder in installation.prefix.site_packages)
    sdk = [host for host in hosts if preloads and _SDK_LIBRARY.search(host.location)]
    with_torch: set[str] = set()
    for library in (*sdk, *(host for pattern in _IMPORT_TORCH for host in hosts if re.search(pattern, host.location))):
        process.load(library, with_torch)
    for library in (host for host in hosts if host.location not in with_torch):
        after_torch = uses_torch(library) or "/torch/" in library.location
        if after_torch or any(map(ROCM_LIBRARY.match, library.elf.needed)):
            process.load(library, set(with_torch) if after_torch else set())
    protected = any(host.elf.rpath and not host.elf.runpath for host in hosts if ROCM_LIBRARY.match(host.name))
    return process.shadowed if protected or any(map(ROCM_LIBRARY.match, process.judged)) else None


def _version_at(machine: Machine, entry: str) -> tuple[int, ...]:
    stated = machine.text(f"{entry.lstrip('/')}/../.info/version") or "".join(re.findall(r"rocm\W([\d.]+)", entry)[-1:])
    return release(stated)[:2]


def _is_foreign(path: str, installation: Installation | None) -> bool:
    return not installation or not Path(os.path.realpath(path)).is_relative_to(installation.prefix.root)


def _cause(rocm: Mapping[str, list[str]]) -> str:
    if any(entry.rstrip("/") == _BINDS for entry in rocm):
        return f"Apptainer's --rocm has bound the host's ROCm into {_BINDS}, which is on LD_LIBRARY_PATH."
    return f"LD_LIBRARY_PATH has {some(rocm)}."


def _remedy(machine: Machine, rocm: Mapping[str, list[str]]) -> str:
    if any(entry.rstrip("/") == _BINDS for entry in rocm):
        return _WITHOUT_BINDS
    rest = ":".join(entry for entry in machine.library_path if entry not in rocm)
    return f"export LD_LIBRARY_PATH={shlex.quote(rest)}" if rest else "unset LD_LIBRARY_PATH"


def _on_the_path(machine: Machine, installation: Installation | None) -> Iterator[Finding]:
    # A folder that is not here may well be on the node that runs the job.
    rocm = {
        entry: names
        for entry, names in machine.library_path.items()
        if _is_foreign(entry, installation)
        and (any(map(ROCM_LIBRARY.match, names)) or (not names and re.search(r"rocm\W\d", entry)))
    }
    own = {Path(path).name for path in installation.prefix.libraries} if installation and rocm else set()
    has_runtime = any(name.startswith("libamdhip64.so") for name in own)
    replaced = _replaced(installation, machine, rocm) if installation and any(map(ROCM_LIBRARY.match, own)) else None
    clashes = sorted(filter(ROCM_LIBRARY.match, own & {name for names in rocm.values() for name in names}))
    if replaced or (replaced is None and clashes):
        lost = some(f"{name} (for {needer})" for name, needer in replaced.items()) if replaced else some(clashes)
        message = f"{_cause(rocm)} No DT_RPATH outranks that, so its files are loaded in place of the prefix's {lost}."
        yield Finding.error("rocm-shadowed", message, _remedy(machine, rocm))
        return
    if has_runtime and replaced is not None:
        if binds := {entry: names for entry, names in rocm.items() if entry.rstrip("/") == _BINDS}:
            message = f"{_cause(binds)} The prefix's DT_RPATH outranks it, so the flag brings nothing that is needed."
            yield Finding.note("rocm-shadowed", message, _WITHOUT_BINDS)
        return
    # An environment with no HIP runtime of its own needs the system's, in its own version.
    if installation and installation.rocm and not has_runtime:
        rocm = {entry: names for entry, names in rocm.items() if _version_at(machine, entry) != installation.rocm}
    if rocm:
        in_image = machine.in_container and any(map(names_in, machine.root.glob("opt/rocm*/lib")))
        whose = "the container's own" if in_image else "an environment's own"
        message = f"{_cause(rocm)} That ROCm is loaded in place of {whose}, unless that is linked with DT_RPATH."
        yield Finding.warning("rocm-shadowed", message, _remedy(machine, rocm))


def shadowing_rocm(machine: Machine, installation: Installation | None) -> Iterator[Finding]:
    yield from _on_the_path(machine, installation)
    preloaded = re.split(r"[:\s]", machine.environ.get("LD_PRELOAD", ""))
    if foreign := [path for path in preloaded if "/libamdhip64" in path and _is_foreign(path, installation)]:
        message = f"LD_PRELOAD has {some(foreign)}, which is loaded in place of an environment's own HIP runtime."
        yield Finding.warning("rocm-shadowed", message, "unset LD_PRELOAD")
