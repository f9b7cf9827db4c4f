"""One variant of one lock, as `install`, `export` and `pack` are asked for it."""

from dataclasses import dataclass, replace
from pathlib import Path

from gfxforge import envs, matrix
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.paths import bundled
from gfxforge.core.progress import log
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import Lock, Pins
from gfxforge.pins.variants import EVERYWHERE, RUNTIMES, Variant

AUTO = "auto"


@dataclass(frozen=True)
class Selection:
    lock: Lock
    variant: Variant
    locations: PypiLocations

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

    def __str__(self) -> str:
        return self.lock.env if self.variant == EVERYWHERE else f"{self.lock.env} ({self.variant})"


def select(env: str | None, path: Path | None, gfx: str | None, stack: str | None, runtime: str | None) -> Selection:
    if bool(env) == bool(path):
        raise InputError("name either an env or a lockfile.", "For example `monai`, or `--lock lockfiles/monai.lock`.")
    if path:
        lock = lockfile.read(path).require_whole()
        return _with_env(Selection(lock, _variant(lock, gfx, stack, runtime), PypiLocations()), None)
    assert env
    name = Path(env).stem.lower() if env.endswith((".yaml", ".yml")) else env.strip().lower()
    found = lockfile.find(name) if envs.NAME.fullmatch(name) else None
    if not found:
        raise InputError(f"the env {envs.load(env).name} has no lockfile yet.", f"Run `gfxforge lock {env}`.")
    lock = lockfile.read(found).require_whole()
    return _with_env(Selection(lock, _variant(lock, gfx, stack, runtime), PypiLocations()), env)


def _variant(lock: Lock, gfx: str | None, stack: str | None, runtime: str | None) -> Variant:
    runtime = (runtime or "rocm").strip().lower()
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


def _with_env(selection: Selection, name: str | None) -> Selection:
    """Adds the hosts and logins of the user's env file, if it is at hand. The lock alone decides what is installed."""
    lock = selection.lock
    file = Path(name) if name and name.endswith((".yaml", ".yml")) else envs.files().get(lock.env)
    if not file or file.is_relative_to(bundled("envs")):
        return selection
    from gfxforge.lock.request import EnvRequests  # slow to import, and the bundled envs do without

    try:
        requests = EnvRequests(envs.load(str(file)), matrix.load())
        if name and requests.digest(lock.pins) != lock.request:
            log.warning("%s has changed since it was locked; `gfxforge lock %s` brings that in", file, name)
        return replace(selection, locations=requests.of(selection.variant).locations)
    except GfxforgeError as error:
        log.warning("going by the lock alone: %s", error.message)
        return selection
