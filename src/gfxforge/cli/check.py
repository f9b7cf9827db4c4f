"""`gfxforge check`"""

import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import kernel_findings, output
from gfxforge.cli.kernel_findings import NoSanitizer
from gfxforge.cli.options import Force, GfxList, StackName, Suppressions
from gfxforge.core.errors import InputError

if TYPE_CHECKING:
    from gfxforge.extensions.check import Checked
    from gfxforge.extensions.compiles import Help
    from gfxforge.extensions.widths import Comparison
    from gfxforge.validate.sanitizer import KernelFinding

# After these, a failure gets one line. The log has them all.
WHOLE_FAILURES = 5
PLACES_SHOWN = 3
_VERDICTS = {0: "passed", 1: "failed", 3: "not validated"}
_HELP = {
    "ptx": "inline PTX",
    "warp": "warps of 32 lanes",
    "arch": "__CUDA_ARCH__",
    "function": "CUDA's own results",
    "header": "headers that ROCm lacks",
    "name": "names that hipify lacks",
    "option": "nvcc's options",
    "switch": "variables for the build",
}

Override = Annotated[
    list[str] | None, typer.Option("--override", metavar="REQUIREMENT", help="Replaces the project's own of that name.")
]
Exclude = Annotated[list[str] | None, typer.Option("--exclude", metavar="NAME", help="A requirement to leave out.")]
Ignore = Annotated[list[str] | None, typer.Option("--ignore", metavar="CODE", help="A kind of finding to leave out.")]
Stock = Annotated[
    bool, typer.Option("--stock", help="Build with AMD's tools alone, as pip does: the default with a ROCm path.")
]
AsCuda = Annotated[bool, typer.Option("--as-cuda", help="Build through the CUDA layer: the default otherwise.")]


def command(
    source: Annotated[
        str, typer.Argument(metavar="DIR", help="A working tree; or an sdist, a git URL, or NAME==VERSION.")
    ],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- PYTEST ARGS...]")] = None,
    gfx: GfxList = None,
    stack: StackName = None,
    stock: Stock = False,
    as_cuda: AsCuda = False,
    unittest: Annotated[bool, typer.Option("--unittest", help="The arguments are `python -m unittest`'s.")] = False,
    extra: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="SPEC", help="Also install this package, path or URL."),
    ] = None,
    channel: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="Take our own packages from here, and do not compile them.")
    ] = None,
    devices: kernel_findings.Devices = None,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, max=86400, help="For each test.")] = 600,
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR", help="For JSON and JUnit.")] = None,
    force: Force = False,
    override: Override = None,
    exclude: Exclude = None,
    ignore: Ignore = None,
    sanitize: Annotated[bool, typer.Option("--sanitize", help="Fail on races and the like: the default.")] = False,
    no_sanitizer: NoSanitizer = False,
    suppressions: Suppressions = None,
) -> None:
    """Build a CUDA extension for AMD GPUs, audit it, and run its own tests in the emulator."""
    from gfxforge import matrix
    from gfxforge.extensions.check import Options, check, comparisons_of, has_both_widths, status_of
    from gfxforge.extensions.reports import junit_suite, report_of
    from gfxforge.scaffold.backend import one_of_each_width
    from gfxforge.scaffold.requirements import Overrides
    from gfxforge.validate import report_files

    kernel_findings.check_options(sanitize, no_sanitizer)
    data = matrix.load()
    options = Options(
        stack=data.stack(stack),
        arguments=arguments or [],
        unittest=unittest,
        stock=chosen_build(stock, as_cuda),
        extra_specs=extra or [],
        overrides=Overrides(override or [], exclude or []),
        channel=channel,
        timeout=timeout,
        devices=devices,
        ignored=ignore or [],
        sanitize=not no_sanitizer,
        suppressions=suppressions,
    )
    architectures = data.select(gfx, options.stack) if gfx else one_of_each_width(options.stack)
    if folder:
        report_files.clear(folder, force)
    results = []
    for result in check(source, architectures, options):
        _print(result, Path(source))
        results.append(result)
    comparisons = comparisons_of(results)
    _print_differences(comparisons, Path(source))
    _print_summary(results)
    for comparison in comparisons:
        _print_comparison(comparison)
    if no_sanitizer and has_both_widths(architectures):
        output.say("widths: not compared, as that needs the sanitizer")
    if folder:
        report_files.write(report_of(results), folder, force, map(junit_suite, comparisons))
        output.say(f"reports: {folder / report_files.JSON}, {folder / report_files.JUNIT}")
    raise typer.Exit(status_of(results))


def chosen_build(stock: bool, as_cuda: bool) -> bool | None:
    """Whether to build with AMD's tools alone, if the user has said."""
    if stock and as_cuda:
        raise InputError("--stock and --as-cuda are two builds.", "Give one of them, and run it again for the other.")
    return stock if stock or as_cuda else None


def _print(result: "Checked", project: Path) -> None:
    from gfxforge.cli.test import print_report
    from gfxforge.validate import annotations

    output.findings(finding for finding in result.findings if finding.severity == "error")
    if report := result.tests:
        for case in [case for case in report.tests if case.outcome == "failed"][:WHOLE_FAILURES]:
            output.say(f"\n___ {case.name} ___\n{textwrap.indent(case.message, '  ')}\n")
        print_report(report)
        if result.log:
            output.say(f"The whole log is {result.log}")
        kernel_findings.annotate(report.kernel_findings or [], project)
    output.findings(finding for finding in result.findings if finding.severity != "error")
    for line in annotations.of_check([*result.findings, *(report.findings if report else ())], report, project):
        output.aside(line)


def _print_differences(comparisons: Sequence["Comparison"], project: Path) -> None:
    """Each place once, however many pairs of cards it differs between."""
    by_place: dict[object, KernelFinding] = {}
    for finding in sorted((found for one in comparisons for found in one.findings), key=lambda found: found.note):
        by_place.setdefault((finding.kernel, finding.file, finding.line), finding)
    output.findings(finding.as_finding() for finding in by_place.values() if finding.suppressed is None)
    kernel_findings.annotate(list(by_place.values()), project)


def _print_comparison(comparison: "Comparison") -> None:
    failing = sum(finding.fails for finding in comparison.findings)
    suppressed = sum(finding.suppressed is not None for finding in comparison.findings)
    verdict = f"DIFFER at {_counted(failing, 'place', 'places')}" if failing else "agree"
    if not failing and comparison.findings:
        verdict = f"agree but for {suppressed} suppressed and {len(comparison.findings) - suppressed} noted"
    extent = (
        f"{_counted(comparison.launches, 'launch', 'launches')} of {_counted(comparison.kernels, 'kernel', 'kernels')}"
    )
    said = f"{verdict}, in {extent}" if comparison.launches else "have no launch that can be compared"
    output.say(f"widths: {comparison.wide} and {comparison.narrow} {said}")
    for reason, count in Counter(comparison.not_compared.values()).most_common():
        output.say(f"  {_counted(count, 'kernel', 'kernels')} not compared: {reason}")


def _counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


def _print_summary(results: Sequence["Checked"]) -> None:
    from gfxforge.extensions.reports import kind_of_build

    if not results[0].stock and results[0].evidence != "none":
        _print_help(results[0].help)
    rows = [(one.gfx, one.kernels, one.evidence, _VERDICTS[one.status], kind_of_build(one)) for one in results]
    output.table(["architecture", "kernels", "evidence", "result", "build"], rows)


def _print_help(given: Sequence["Help"]) -> None:
    output.say("This is a gfxforge build, through its CUDA layer. `--stock` shows what `pip install .` does on ROCm.")
    for kind, title in _HELP.items():
        if items := sorted((item for item in given if item.kind == kind), key=lambda item: (item.file, item.line)):
            # The first place of each name: report.json has them all.
            firsts = list({item.text: item for item in reversed(items)}.values())[::-1][:PLACES_SHOWN]
            shown = ", ".join(item.text if kind == "switch" else f"{item.text} at {item.place}" for item in firsts)
            more = f", and {len(items) - len(firsts)} more" if len(items) > len(firsts) else ""
            output.say(f"  it needed {title}: {shown}{more}")
