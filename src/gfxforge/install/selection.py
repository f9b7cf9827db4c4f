"""One variant of one lock, as `install`, `export` and `pack` are asked for it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from gfxforge import envs, matrix
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import Stamp, recorded_reads
from gfxforge.core.paths import bundled
from gfxforge.core.progress import log
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import Lock, Pins, PypiPin
from gfxforge.pins.variants import EVERYWHERE, RUNTIMES, Variant

if TYPE_CHECKING:
    from gfxforge.lock.request import EnvRequests, VariantRequest

AUTO = "auto"
THIS_OR_ONLY = "auto or only"  # this node's card if it has one, or else the only one in the lock


@dataclass(frozen=True)
class Selection:
    lock: Lock
    variant: Variant
    locations: PypiLocations
    request: "VariantRequest | None" = field(default=None, compare=False, repr=False)  # what its env asks for
    env_file: Path | None = None  # where that has not been read yet

    def __post_init__(self) -> None:
        self.lock.require_whole()

    @property
    def pins(self) -> Pins:
        return self.lock.pins[self.variant]

    @property
    def identity(self) -> str:
        """The same wherever the same packages are pinned."""
        return lockfile.digest(self.pins.model_dump(exclude={"own": {"__all__": {"wheels"}}}))

    @property
    def python(self) -> str | None:
        """The locked Python's major and minor version."""
        return next((".".join(pin.version.split(".")[:2]) for pin in self.pins.conda if pin.name == "python"), None)

    def direct(self) -> list[str]:
        """The canonical names that the env asks for. A lock alone does not say, so then they are all from PyPI."""
        request = self.request or (self.env_file and _requests(self.env_file).of(self.variant))
        names = [pin.name for pin in self.pins.distributions if not request or pin.path or pin.git]
        if request:
            names += [name for spec in request.conda for name in envs.NAME.findall(spec.lower())[:1]]
            names += [*request.optional, *(wanted.name for wanted in request.pypi if wanted.name)]
        return sorted({canonicalize_name(name) for name in names})

    def with_pypi(self, pypi: Sequence[PypiPin]) -> "Selection":
        pins = self.pins.model_copy(update={"pypi": tuple(pypi)})
        return replace(self, lock=replace(self.lock, pins={self.variant: pins}))

    def __str__(self) -> str:
        return self.lock.env if self.variant == EVERYWHERE else f"{self.lock.env} ({self.variant})"


def select(
    env: str | None, path: Path | None, gfx: str | None, stack: str | None, runtime: str | None, *, frozen: bool = False
) -> Selection:
    """With `frozen`, an env whose lock is stale is refused."""
    if bool(env) == bool(path):
        raise InputError("name either an env or a lockfile.", "For example `monai`, or `--lock lockfiles/monai.lock`.")
    if path:
        lock = lockfile.read(path).require_whole()
        return _with_env(Selection(lock, _variant(lock, gfx, stack, runtime), PypiLocations()), None, frozen)
    assert env
    name = Path(env).stem.lower() if env.endswith((".yaml", ".yml")) else env.strip().lower()
    found = lockfile.find(name) if envs.NAME.fullmatch(name) else None
    if not found:
        raise InputError(f"the env {envs.load(env).name} has no lockfile yet.", f"Run `gfxforge lock {env}`.")
    lock = lockfile.read(found).require_whole()
    return _with_env(Selection(lock, _variant(lock, gfx, stack, runtime), PypiLocations()), env, frozen)


def _variant(lock: Lock, gfx: str | None, stack: str | None, runtime: str | None) -> Variant:
    only_emulated = all(variant.runtime == "emulator" for variant in lock.pins)
    runtime = (runtime or ("emulator" if only_emulated else "rocm")).strip().lower()
    if runtime not in RUNTIMES:
        raise InputError(f"there is no runtime {runtime!r}.", f"Choose from {', '.join(RUNTIMES)}.")
    if EVERYWHERE in lock.pins:
        return EVERYWHERE
    known = matrix.load()
    stacks, architectures, runtimes = (list(dict.fromkeys(values)) for values in zip(*lock.pins, strict=True))
    if not stack:
        stack = known.default_stack if known.default_stack in stacks else stacks[0]
    stack = stack.strip().lower()
    processors = set(architectures)
    if gfx == THIS_OR_ONLY:
        from gfxforge.node import visible_gpus  # slow to import

        gfx = None if len(processors) == 1 and (runtime == "emulator" or not visible_gpus()) else AUTO
    if gfx is not None and gfx.strip().lower() == AUTO:
        from gfxforge.node import detect_target  # slow to import

        processors = {detect_target().processor}
    elif gfx is not None:
        processors = {target.processor for target in known.targets([gfx])}
    if len(processors) != 1:
        raise InputError("a prefix is for one architecture.", f"Give --gfx one of {', '.join(architectures)}.")
    variant = Variant(stack, processors.pop(), runtime)
    if variant not in lock.pins:
        known.select([variant.gfx], known.stack(stack))  # the matrix has the better reason, if it has one
        siblings = {held: pins for held, pins in lock.pins.items() if held.stack == stack}
        if variant.gfx in set(architectures) - {held.gfx for held in siblings}:  # only this stack lacks the card
            for name in sorted({pin.name for pins in siblings.values() for pin in pins.own}):
                known.require(name, known.stack(stack), [variant.gfx])
        offers = zip(("--stack", "--gfx", "--runtime"), (stacks, architectures, runtimes), strict=True)
        raise InputError(
            f"{lock.path} has no variant {variant}.",
            "It has " + "; ".join(f"{flag} {', '.join(values)}" for flag, values in offers) + ".",
        )
    return variant


def _with_env(selection: Selection, name: str | None, frozen: bool) -> Selection:
    """Adds the hosts and logins of the user's env file, if it is at hand. The lock alone decides what is installed."""
    lock = selection.lock
    file = Path(name) if name and name.endswith((".yaml", ".yml")) else envs.files().get(lock.env)
    if not file or file.is_relative_to(bundled("envs")):
        return replace(selection, env_file=file)  # reading it is slow, and it has no logins
    try:
        with recorded_reads() as inputs:
            requests = _requests(file)
            is_stale = name and requests.digest(lock.pins) != lock.request
        request = requests.of(selection.variant)
    except GfxforgeError as error:
        if frozen and name:
            raise
        log.warning("going by the lock alone: %s", error.message)
        return selection
    if is_stale:
        cause = f"{_changed(inputs, file, lock)} has changed since it was locked"
        if frozen:
            raise GfxforgeError(f"{lock.path} is stale: {cause}.", f"Run `gfxforge lock {name}`, and commit the lock.")
        log.warning("%s; `gfxforge lock %s` brings that in", cause, name)
    return replace(selection, locations=request.locations, request=request)


def _requests(file: Path) -> "EnvRequests":
    from gfxforge.lock.request import EnvRequests  # slow to import

    return EnvRequests(envs.load(str(file)), matrix.load())


def _changed(inputs: Mapping[Path, Stamp], env_file: Path, lock: Lock) -> str:
    """A lock has one digest for all that its env reads. The files that are newer than it are the likeliest."""
    shipped = [bundled(name) for name in ("envs", "recipes", "lockfiles", "matrix.yaml")]
    theirs = [path for path in inputs if not any(map(path.is_relative_to, shipped)) and inputs[path]]
    locked_at = lock.path.stat().st_mtime_ns
    newer = [path for path in theirs if path.stat().st_mtime_ns > locked_at]
    others = [path for path in theirs if path not in newer]
    names = " or ".join(os.path.relpath(path) for path in newer or others or [env_file])
    return f"{names} (or else {', '.join(map(os.path.relpath, others))})" if newer and others else names
