"""Runs NVIDIA's compute-sanitizer on the sanitizer's faulty kernels and their healthy twins, and prints a table.

It needs an NVIDIA GPU, nvcc and compute-sanitizer, and nothing of gfxforge.
"""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "tests/integration/isa/faults/faults.cu"
TOOLS = {
    "memcheck": ["--track-stream-ordered-races", "all"],
    "racecheck": ["--racecheck-report", "all"],
    "initcheck": [],
    "synccheck": [],
}
FOUND = 77


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def tools_that_report(program: Path, case: str, form: str) -> str:
    reporting = []
    for tool, options in TOOLS.items():
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", str(FOUND), *options]
        done = subprocess.run([*command, program, case, form], capture_output=True, text=True, timeout=120)
        if "SUMMARY" not in done.stdout:
            raise SystemExit(f"{tool} did not run {case}:\n{done.stdout}{done.stderr}")
        # racecheck's warnings leave the status alone.
        if done.returncode == FOUND or "Race reported" in done.stdout:
            reporting.append(tool)
    return ", ".join(reporting) or "nothing"


def main() -> None:
    print(output_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").strip())
    print(output_of("compute-sanitizer", "--version").splitlines()[-1])
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as pool:
        program = Path(folder, "faults")
        output_of("nvcc", "-std=c++17", "-O3", "-lineinfo", "-arch=native", SOURCE, "-o", program)

        def row(line: str) -> str:
            case, kind = line.split()
            return " | ".join([case, kind, *(tools_that_report(program, case, form) for form in ("faulty", "healthy"))])

        print("case | kind | on the fault | on its twin")
        for text in pool.map(row, output_of(program).splitlines()):
            print(text, flush=True)


if __name__ == "__main__":
    main()
