"""Importing an env's direct dependencies in its prefix, each once after it was added or changed."""

import json
import re
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import decode, write_text
from gfxforge.core.progress import Step, log, step
from gfxforge.core.scratch import scratch_folder
from gfxforge.install import activation, inventory, notes, owners
from gfxforge.install.selection import Selection

# What a failure says when it is for want of a GPU.
_WANTS_A_CARD = re.compile(
    r"No (HIP|CUDA|ROCm) GPUs|(hip|cuda)Error(NoDevice|InvalidDevice|InsufficientDriver|NotInitialized)"
    r"|no (ROCm|CUDA)-capable device|Found no NVIDIA driver|0 active drivers|not compiled with (CUDA|ROCm)"
    r"|/dev/(kfd|dri)|rocminfo|HSA_STATUS_ERROR|amdsmi|amdgpu (driver )?not|torch/cuda/__init__\.py"
    r"|\b(no|needs?|requires?|find|detect) (an? |any )?(\w+ )?GPUs?\b"
    r"|\b(GPU|CUDA|ROCm|HIP) (device )?(is )?(not available|not found|required)",
    re.IGNORECASE,
)
_MODULE = re.compile(r"lib/python3[^/]*/site-packages/((?:[A-Za-z_]\w*/)*)([A-Za-z_]\w*)(?:\.py|(?:\.[\w-]+)?\.so)")
_NO_PART = ("test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "scripts", "setup", "tools")
_NEEDS_A_CARD = "needs a card"
_START_SECONDS = 30


@dataclass(frozen=True)
class _Dependency:
    name: str
    identity: str | None
    modules: Sequence[str]  # it works if one of them imports
    is_guess: bool = False  # it lists no module, so this is only its name


@dataclass(frozen=True)
class _Failure:
    cause: str
    output: str
    timed_out: bool = False


def check(selection: Selection, prefix: Path, seconds: float) -> None:
    """Raises for those that are broken. The prefix notes the others, so that the next install passes them over."""
    held = notes.holdings(prefix, selection)
    if not (held and selection.python and seconds):
        return
    done: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        done = dict(json.loads((prefix / inventory.IMPORTED).read_bytes())["imported"])
    has_card = _has_card(selection)

    def is_due(name: str, identity: str | None) -> bool:
        settled = [identity] if has_card else [identity, f"{identity} {_NEEDS_A_CARD}"]
        return not identity or done.get(name) not in settled

    due = [found for found in _direct(selection, prefix, held, is_due) if found.modules]
    if not due:
        return
    with step(f"importing {len(due)} direct dependencies", len(due)) as progress:
        failures = _import_all(due, prefix, seconds, progress)
    broken = []
    for dependency in due:
        failure = failures.get(dependency.name)
        if failure and not (excuse := _excuse(failure, has_card)):
            broken.append(f"  {dependency.name}: {failure.cause}")
            continue
        if failure:
            log.info("%s is not judged, as it %s: %s", dependency.name, excuse, failure.cause)
        for_card = f" {_NEEDS_A_CARD}" if failure and not has_card else ""
        done[dependency.name] = f"{dependency.identity}{for_card}"
    with suppress(PermissionError):
        write_text(prefix / inventory.IMPORTED, json.dumps({"version": 1, "imported": done}, indent=1))
    if broken:
        module = next(found.modules[0] for found in due if broken[0].startswith(f"  {found.name}:"))
        raise GfxforgeError(
            "\n".join([f"{selection} is installed in {prefix}, but these cannot be imported:", *broken]),
            f'`{prefix}/bin/python -c "import {module}"` shows more. Add what is missing to the env, or pin another '
            "version, and lock again."
            + (
                "\nIf it is only slow, raise --import-timeout."
                if any(one.timed_out for one in failures.values())
                else ""
            ),
        )


def _has_card(selection: Selection) -> bool:
    if not Path("/dev/kfd").exists():
        return False
    from gfxforge.node import visible_gpus  # slow to import

    return any(gpu.target and gpu.target.processor == selection.variant.gfx for gpu in visible_gpus())


def _excuse(failure: _Failure, has_card: bool) -> str | None:
    if failure.timed_out and "cpp_extension.py" in failure.output:
        return "was still compiling its kernels"
    # ROCm's PyTorch can hang on a host with no GPU.
    hangs_in_torch = failure.timed_out and "/torch/" in failure.output
    is_missing = failure.cause.startswith("ModuleNotFoundError")
    if not has_card and not is_missing and (hangs_in_torch or _WANTS_A_CARD.search(failure.output)):
        return _NEEDS_A_CARD
    return None


def _direct(
    selection: Selection, prefix: Path, held: notes.Holdings, is_due: Callable[[str, str | None], bool]
) -> Iterator[_Dependency]:
    stems = {str(canonicalize_name(stem.rsplit("-", 2)[0])): stem for stem in held.conda}
    distributions = owners.distributions(prefix)
    for name in selection.direct():
        if name in held.pypi and name in distributions:
            if is_due(name, held.pypi[name]):
                files = owners.distribution_files(prefix, distributions[name])
                listed = distributions[name] / "top_level.txt"  # all that an editable project may have
                names = decode(listed.read_bytes()).split() if listed.exists() else []
                modules = _modules(name, files)
                yield _Dependency(
                    name, held.pypi[name], modules or _chosen(name, names) or [name.replace("-", "_")], not modules
                )
            continue
        stem = stems.get(name) or _provider(prefix, held, distributions.get(name))
        if stem and is_due(name, held.conda[stem]) and name != "python":
            files = owners.conda_files(prefix, stem)
            # A package with no files stands for another, as matplotlib does.
            modules = _modules(name, files) if files[1:] else [name.replace("-", "_")] * (name in distributions)
            yield _Dependency(name, held.conda[stem], modules, not files[1:])


def _provider(prefix: Path, held: notes.Holdings, dist_info: Path | None) -> str | None:
    """The conda package that brings a distribution under another name."""
    wanted = dist_info and f"{dist_info.relative_to(prefix)}/METADATA"
    return next((stem for stem in held.conda if wanted in owners.conda_files(prefix, stem)), None) if wanted else None


def _modules(name: str, files: Sequence[str]) -> list[str]:
    """The outermost packages and modules among `files`, also inside a namespace."""
    files = [path for path in files if not re.search(r"/lib[^/.]*\.so$", path)]  # a library, and no module
    found = [(*match[1].split("/")[:-1], match[2]) for match in map(_MODULE.fullmatch, files) if match]
    packages = {parts[:-1] for parts in found if parts[-1] == "__init__"}
    outermost = {
        next((parts[:end] for end in range(1, len(parts)) if parts[:end] in packages), parts) for parts in found
    }
    return _chosen(name, [".".join(parts) for parts in outermost])


def _chosen(name: str, modules: Sequence[str]) -> list[str]:
    """The one that is called as the distribution is, or else the likeliest few."""
    if namesakes := [module for module in modules if canonicalize_name(module) == name]:
        return namesakes[:1]
    public = [module for module in modules if "._" not in f".{module}" and module.partition(".")[0] not in _NO_PART]
    public = [module for module in public if not module.endswith("__main__")]
    inside = [module for module in public if module.lower() in name.replace("-", "_")]
    return sorted(inside, key=len)[-1:] or sorted(public, key=lambda module: (module.count("."), module))[:3]


def _import_all(due: Sequence[_Dependency], prefix: Path, seconds: float, progress: Step) -> dict[str, _Failure]:
    """One process serves many, as each would import PyTorch anew. A failure counts only in a process of its own."""
    failures, waiting = {}, list(due)
    while waiting:
        passed, failure = _probe([(one.modules[0], one.is_guess) for one in waiting], prefix, seconds, progress)
        progress.advance(passed)
        waiting = waiting[passed:]
        if failure and not passed:
            failed = waiting.pop(0)
            if all(_probe([(module, failed.is_guess)], prefix, seconds, progress)[1] for module in failed.modules[1:]):
                failures[failed.name] = failure
            progress.advance()
    return failures


def _probe(
    modules: Sequence[tuple[str, bool]], prefix: Path, seconds: float, progress: Step
) -> tuple[int, _Failure | None]:
    """How many imported before the first that did not."""
    with scratch_folder() as scratch:
        answers, output = scratch / "answers", scratch / "output"
        answers.touch()

        def lines() -> list[Mapping[str, str]]:
            return [json.loads(line) for line in answers.read_bytes().split(b"\n")[:-1]]

        def how_far() -> int:
            said = lines()
            progress.item = said[-1]["module"] if said else ""
            return before + len(said) // 2

        before, progress.measure = progress.done, how_far

        probe = Path(__file__).with_name("import_probe.py")
        command: process.Command = [
            prefix / "bin/python",
            "-I",
            "-X",
            "faulthandler",
            probe,
            answers,
            str(seconds),
            json.dumps(modules),
        ]
        # A build that is cut short leaves a lock there, on which every later import would wait.
        env = process.environment(TORCH_EXTENSIONS_DIR=str(scratch / "extensions"), TMPDIR=str(scratch))
        limit = seconds * len(modules) + _START_SECONDS
        result = process.run(
            activation.activated(prefix, command), env=env, cwd=scratch, timeout=limit, log_file=output
        )
        progress.measure, progress.done = None, before
        said, text = lines(), decode(output.read_bytes())
    passed = sum("ok" in line for line in said)
    if passed == len(modules):
        return passed, None
    if said and "cause" in said[-1]:
        cause = said[-1]["cause"].splitlines()
        return passed, _Failure(" ".join(filter(None, map(str.strip, cause)))[:400], said[-1]["trace"] + text)
    if result.timed_out or "Timeout (" in text:
        return passed, _Failure(f"it did not end in {seconds:g} seconds", text, timed_out=True)
    how = signal.strsignal(-result.status) if result.status < 0 else f"status {result.status}"
    return passed, _Failure(f"it ended Python ({how})", text)
