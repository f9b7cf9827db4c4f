"""Which packages a lock must not hold, by the filter's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gfxforge.filter import Rules
from gfxforge.lock.conflicts import CudaOnlyError
from gfxforge.pins.lockfile import CondaPin, PypiPin


@dataclass(frozen=True)
class Objection:
    name: str
    reason: str
    build: str = ""  # if it is only this build that is unfit

    def error(self, chain: Sequence[str]) -> CudaOnlyError:
        return CudaOnlyError(
            f"{self.name} {self.reason.rstrip('.')}.",
            f"Remove {chain[0]}, or choose a release of it that does without {self.name}.\n"
            f"If it runs without it, add `exclude: [{self.name}]` to the env.\n"
            "If it does work on AMD, say so with a `keep` rule in envs/rules.yaml.",
            self.name,
            chain,
        )


def objections(pins: Sequence[CondaPin] | Sequence[PypiPin], rules: Rules) -> Iterator[Objection]:
    for pin in pins:
        ecosystem: Literal["conda", "pypi"] = "conda" if isinstance(pin, CondaPin) else "pypi"
        version, build = pin.version or "", pin.build if isinstance(pin, CondaPin) else ""
        verdict = rules.verdict(pin.name, ecosystem)
        if isinstance(pin, PypiPin) and verdict.rule and verdict.rule.builds_from_source and (pin.git or pin.path):
            continue
        if verdict.cuda_only:
            yield Objection(pin.name, f"is CUDA-only: {verdict.reason}".removesuffix(": it is CUDA-only"))
        elif verdict.placeholder and isinstance(pin, PypiPin) and not (pin.url or pin.path or pin.git):
            yield Objection(pin.name, f"cannot be locked from an index: {verdict.reason}")
        elif (
            rules.cuda_build(pin.name, ecosystem, version, build)
            and rules.verdict(pin.name, ecosystem, version, build).action != "keep"
        ):
            yield Objection(pin.name, f"is a CUDA build ({f'{version} {build}'.strip()})", build)
