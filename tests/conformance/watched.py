"""Runs a program's tests under the sanitizer on a card of each width, and compares their launches as `check` does."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import programs

from gfxforge.core.scratch import scratch_folder
from gfxforge.extensions import widths
from gfxforge.validate import sanitizer

CARDS = {"gfx942": 64, "gfx1100": 32}
ALARMS = ("sanitizer's findings", "differences")
# How many times as long a test may take as it does unwatched.
PATIENCE = 4


def run(by_card: Sequence[programs.Program], tests: Sequence[str], seconds: float) -> Counter[str]:
    """Prints what was found, and counts it with the tests' outcomes on both cards."""
    counts: Counter[str] = Counter()
    with scratch_folder() as scratch, sanitizer.recording(True) as recording:
        runs = [widths.Run(gfx, lanes, scratch / gfx) for gfx, lanes in CARDS.items()]
        for program, recorded in zip(by_card, runs, strict=True):
            variables = {**program.variables, **recording.variables, **recorded.start()}
            results = dataclasses.replace(program, variables=variables).run(tests, PATIENCE * seconds)
            counts.update(result.outcome for result in results)
        comparison, findings = widths.compare(*runs), recording.findings()
    for finding in (*findings, *comparison.findings):
        print(f"{finding.severity.upper()} {finding.kind}: {finding.text()}\n", flush=True)
    counts.update(f"kernels with {reason}" for reason in comparison.not_compared.values())
    counts.update({"launches compared": comparison.launches, "kernels compared": comparison.kernels})
    for key, found in zip(ALARMS, (findings, comparison.findings), strict=True):
        counts[key] = sum(finding.fails for finding in found)
    return counts
