"""Runs a fixed sample of AMD's own test programs on the emulator: `pixi run conformance`.

Results are kept in the cache for each build of the emulator, so a run that was stopped goes on where it was.
"""

import argparse
import dataclasses
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import archives
import frameworks
import programs
import rocblas_cases
import sample
import uncalled
import watched

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.paths import cache_dir
from gfxforge.validate import amd_runtime, emulate

CARDS = ("gfx90a", "gfx942", "gfx1100", "gfx1201")
WRONG = ("failed", "fault", "crashed")
COLUMNS = ("passed", "skipped", "slow", *WRONG)


def main() -> int:
    chosen = sample.load()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfx", action="append", choices=CARDS, help="only this card")
    parser.add_argument("--library", action="append", choices=chosen.libraries, help="only this library")
    parser.add_argument("--hip", choices=(amd_runtime.AMD, amd_runtime.OURS), default=amd_runtime.AMD)
    parser.add_argument("--widths", type=int, metavar="N", help="sanitize and compare N tests of each program")
    parser.add_argument("--program", action="append", help="only this program")
    options = parser.parse_args()
    libraries = {name: only(chosen.libraries[name], options.program) for name in options.library or chosen.libraries}
    libraries = {name: library for name, library in libraries.items() if library.programs}
    if options.widths:
        return compare_widths(libraries.values(), options.widths, options.hip, chosen.seed)
    rows: dict[tuple[str, str], Counter[str]] = {}
    for name, library in libraries.items():
        for gfx in options.gfx or CARDS:
            rows[name, gfx] = row = Counter()
            for program, results in run_library(library, gfx, options.hip, chosen.seed):
                counts = Counter(result.outcome for result in results)
                row.update(counts, programs=1, seconds=round(sum(result.seconds for result in results)))
                print(
                    f"{gfx} {program}:", ", ".join(f"{counts[key]} {key}" for key in COLUMNS if counts[key]), flush=True
                )
                for result in results:
                    if result.outcome in WRONG:
                        why = library.known_failures.get(result.test)
                        row.update(unexplained=not why)
                        print(f"{result.outcome.upper()} {result.test}\n{why or result.output}\n", flush=True)
    total = sum(rows.values(), Counter())
    print_table([*rows.items(), (("all", ""), total)])
    return 1 if total["unexplained"] else 0 if total["passed"] else 3


def only(library: sample.Library, names: Sequence[str] | None) -> sample.Library:
    kept = {name: count for name, count in library.programs.items() if not names or name in names}
    return library.model_copy(update={"programs": kept})


def compare_widths(libraries: Iterable[sample.Library], most: int, hip: str, seed: int) -> int:
    totals: Counter[str] = Counter()
    for library in libraries:
        by_card = [programs_of(library, gfx, hip, seed) for gfx in watched.CARDS]
        for pair in zip(*by_card, strict=True):
            name, wide, _ = pair[0]
            tests = sample.draw(wide.tests(library.matching), min(library.programs[name] or most, most), seed)
            counts = watched.run([program for _, program, _ in pair], tests, library.seconds)
            print(f"{name}:", ", ".join(f"{count} {key}" for key, count in counts.items() if count), flush=True)
            totals.update(counts)
    print("all:", ", ".join(f"{count} {key}" for key, count in totals.items()))
    return 1 if any(totals[key] for key in (*WRONG, *watched.ALARMS)) else 0 if totals["passed"] else 3


def run_library(library: sample.Library, gfx: str, hip: str, seed: int) -> Iterator[tuple[str, list[programs.Result]]]:
    for name, program, identity in programs_of(library, gfx, hip, seed):
        tests = sample.draw(program.tests(library.matching), library.programs[name], seed)
        journal = cache_dir("conformance", "results", identity) / f"{name}.jsonl"
        yield name, resume(program, tests, library.seconds, journal)


def programs_of(library: sample.Library, gfx: str, hip: str, seed: int) -> Iterator[tuple[str, programs.Program, str]]:
    """Each with its name, and one for all that its results depend on."""
    prefix = install(library.needs, gfx)
    data = [library.cases.file] if library.cases else []
    data += [f"{gfx}/{file}" for file in library.kernels]
    folder = archives.unpack(library.packages, [*library.programs, *library.loads.values(), *data])
    for soname, file in library.loads.items():
        if not (folder / soname).exists():
            (folder / soname).symlink_to(file)
    for soname, functions in library.never_calls.items():
        uncalled.stand_in(folder / soname, functions, [folder / name for name in library.programs], prefix)
    arguments = [*library.arguments]
    if library.cases:
        arguments += ["--data", str(rocblas_cases.cut(folder, library.cases, seed))]
    variables = environment(prefix, folder, gfx, hip)
    variables |= {name: value.format(folder=folder, prefix=prefix) for name, value in library.variables.items()}
    framework = frameworks.FRAMEWORKS[library.framework]
    for name in library.programs:
        program = programs.Program([folder / name, *arguments], variables, framework, library.provokes_faults)
        # The prefix is named for all that is in it.
        yield name, program, f"{prefix.name}-{folder.name}-{hip}-{gfx}"


def install(needs: Sequence[str], gfx: str) -> Path:
    data = matrix.load()
    ours = [name for name in needs if name.startswith("gfx-")]
    others = [name for name in needs if name not in ours]
    return emulated_prefix([amd_runtime.PACKAGE, "gfx-emulator", *ours], data.architectures[gfx], data.stack(), others)


def environment(prefix: Path, folder: Path, gfx: str, hip: str) -> dict[str, str]:
    variables = process.environment(
        **(amd_runtime.variables(prefix) if hip == amd_runtime.AMD else {}),
        # The last is for a program that links to HSA itself.
        LD_LIBRARY_PATH=f"{prefix / 'lib'}:{folder}:{prefix / amd_runtime.FOLDER}",
        LD_PRELOAD="libgfx-glibc.so",  # what an old glibc lacks
        # One thread everywhere, so that a test's CPU time does not depend on the machine's cores.
        GFXFORGE_EMULATOR_THREADS="1",
        OMP_NUM_THREADS="1",
        GTEST_LISTENER="PASS_LINE_IN_LOG",  # or rocBLAS's program is silent about what passes
        ROCFFT_RTC_CACHE_PATH=str(folder / "kernels.db"),
    )
    return {name: value for name, value in variables.items() if name not in emulate.MASKS} | {
        "GFXFORGE_EMULATOR_GFX": gfx
    }


def resume(program: programs.Program, tests: list[str], seconds: float, journal: Path) -> list[programs.Result]:
    # A run that was killed can leave the last line cut short.
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    results = {result.test: result for result in (programs.Result(**json.loads(line)) for line in lines)}
    with journal.open("a", buffering=1) as file:
        file.truncate(sum(len(line) + 1 for line in lines))
        for result in program.run([test for test in tests if test not in results], seconds):
            file.write(json.dumps(dataclasses.asdict(result)) + "\n")
            results[result.test] = result
    return [results[test] for test in tests]


def print_table(rows: Sequence[tuple[tuple[str, str], Counter[str]]]) -> None:
    headings = ("library", "card", "programs", *COLUMNS, "seconds")
    lines = [headings, ["---"] * len(headings)]
    lines += [[*names, *(f"{row[key]:,}" for key in headings[2:])] for names, row in rows]
    print("", *(f"| {' | '.join(line)} |" for line in lines), sep="\n")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except GfxforgeError as error:
        print(f"error: {error.message}\n  {error.fix}", file=sys.stderr)
        sys.exit(error.status)
    except KeyboardInterrupt:
        sys.exit(130)
