"""Builds the reference programs with NVIDIA's nvcc, runs them on its GPU, and writes their results."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rows


def output_of(*command, timeout=None):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=timeout).stdout


def record(program, facts, transcripts):
    with tempfile.TemporaryDirectory() as scratch:
        source, binary = Path(scratch, f"{program.name}.cu"), Path(scratch, program.name)
        source.write_text(program.source)
        output_of("nvcc", "-arch=sm_80", *program.options, source, "-o", binary)
        first, second = (output_of(binary, timeout=30) for _ in range(2))
    if transcripts:
        (transcripts / f"{program.name}.txt").write_text(first)
    found = rows.comparable(first, program.name)
    kept = {name: rows.shorten(name, cases) for name, cases in found.items()}
    head = [f"{key}: {value}" for key, value in (facts | {"sha256": program.sha256}).items()]
    program.results.write_text("\n".join([*head, "", *(f"{name}\t{row}" for name, row in kept.items()), ""]))
    if unsteady := rows.compare(second, kept, program.name):
        raise ValueError("two runs differ:\n" + "\n".join(unsteady))
    return f"{len(found)} rows, {sum(map(len, found.values()))} cases"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the default is each program whose results are missing or stale")
    parser.add_argument("--transcripts", type=Path, help="a folder for all that each program printed")
    arguments = parser.parse_args()
    known = {program.name: program for program in rows.programs()}
    chosen = [known[name] for name in arguments.names] or [
        program
        for program in known.values()
        if not program.results.exists() or rows.read(program.results)[0]["sha256"] != program.sha256
    ]
    for folder in filter(None, (rows.RESULTS, arguments.transcripts)):
        folder.mkdir(parents=True, exist_ok=True)
    # With no GPU, only a program that runs on the host can be recorded.
    gpus = (
        output_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader") if shutil.which("nvidia-smi") else "none"
    )
    facts = {
        "gpu": gpus.splitlines()[0],
        "nvcc": output_of("nvcc", "--version").split(", V")[1].split()[0] + " -arch=sm_80",
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {program.name: pool.submit(record, program, facts, arguments.transcripts) for program in chosen}
    for name, job in jobs.items():
        error = job.exception()
        print(f"{name}: FAILED: {error}\n{getattr(error, 'stderr', '')}"[:3000] if error else f"{name}: {job.result()}")
    return any(job.exception() for job in jobs.values())


if __name__ == "__main__":
    sys.exit(main())
