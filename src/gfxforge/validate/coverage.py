"""Which kernels ran, and whether every template ran with each of its types."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from gfxforge.audit.demangle import demangle
from gfxforge.core.findings import Finding
from gfxforge.validate.report import Count, Kernels
from gfxforge.validate.session import Kernel, Outcome

NO_REASON = "no test launches it"


def template_of(signature: str) -> str:
    """A demangled kernel less its parameters and with N for each number: `blur<float, N, N>`."""
    name = signature.replace("(anonymous namespace)::", "").removeprefix("void ")
    depth = 0
    for position, character in enumerate(name):
        depth += (character == "<") - (character == ">")
        if character == "(" and not depth:
            name = name[:position]
            break
    return re.sub(r"(?<=[< ])-?\d+[ul]*(?=[,>])", "N", name)


def _templates(kernels: Collection[Kernel]) -> set[str]:
    return set(map(template_of, demangle([name for _, name in kernels])))


def check(suite: str, outcome: Outcome, reasons: Mapping[str, str]) -> Iterator[Finding]:
    """For a suite that claims to be complete."""
    templates = _templates(outcome.registered) - _templates(outcome.launched)
    if unexplained := sorted(templates - set(reasons)):
        yield Finding.error(
            "not-launched",
            f"the suite {suite} never launched {'; '.join(unexplained)}.",
            'Add a test, or give the reason under "not_launched" in its suite.yaml.',
        )
    if stale := sorted(set(reasons) - templates):
        yield Finding.warning(
            "stale-reason",
            f"the suite {suite} lists {'; '.join(stale)} as not launched, but it was launched or does not exist.",
            "Remove it from suite.yaml.",
        )


def count(outcomes: Sequence[Outcome], extensions: Collection[Path], reasons: Mapping[str, str]) -> Kernels:
    registered = {kernel for outcome in outcomes for kernel in outcome.registered}
    launched = {kernel for outcome in outcomes for kernel in outcome.launched}
    files = {str(path.resolve()) for path in extensions}
    shipped = {kernel for kernel in registered if kernel[0] in files}
    templates, ran = _templates(registered), _templates(launched)
    return Kernels(
        launched=len(launched & shipped),
        total=len(shipped),
        built_at_run_time=Count(launched=len(launched - shipped), total=len(registered - shipped)),
        templates=Count(launched=len(ran), total=len(templates)),
        not_launched={template: reasons.get(template, NO_REASON) for template in sorted(templates - ran)},
    )
