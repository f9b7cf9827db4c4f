"""clang stands in for GCC on host files, and GCC is the reference."""

import pytest

from gfxforge.hipcc.workspace import HOST_COMPILER_VARIABLE, VARIABLE, Workspace
from support.commands import run

MANY = range(40)
# It prints which thread ran each step, for loops shorter and longer than the team.
SCHEDULES = f"""
#include <cstdio>
#include <omp.h>
#define TEXT(...) _Pragma(#__VA_ARGS__)
#define LOOP(Step, ...) for (int threads = 1; threads < 6; ++threads) for (Step size = 0; size < 13; ++size) {{ \\
  int ran[13] = {{}}, after[8] = {{}}, last = -1; \\
  TEXT(omp parallel num_threads(threads)) {{ \\
    TEXT(omp for lastprivate(last) __VA_ARGS__) \\
    for (Step step = 0; step < size; ++step) ran[step] += 1 + omp_get_thread_num(), last = step; \\
    for (int thread : ran) after[omp_get_thread_num()] += thread; \\
  }} \\
  for (int thread : ran) printf("%d", thread); \\
  printf(" %d %d\\n", size ? last : 0, after[threads - 1]); }}
int main() {{
  LOOP(int) LOOP(unsigned, schedule(static, 1)) LOOP(long, schedule(static, 5)) LOOP(unsigned long, schedule(static))
  LOOP(int, schedule(static, 1000))
  int {", ".join(f"v{number} = {number}" for number in MANY)}, sums[2];
  #pragma omp parallel for num_threads(2)
  for (int step = 0; step < 2; ++step) sums[step] = {" + ".join(f"v{number} * {number}" for number in MANY)};
  printf("%d %d\\n", sums[0], sums[1]);
}}
"""
REDUCTION = """int main() { int sum = 0;
  #pragma omp parallel for reduction(+: sum)
  for (int step = 0; step < 10; ++step) sum += step;
  return sum != 45; }
"""


@pytest.fixture
def build(tmp_path, compiler_prefix):
    (root := tmp_path / "workspace").mkdir()
    Workspace.create(root, tmp_path, compiler_prefix, 1)
    # PyTorch brings LLVM's copy of this header, and this prefix has no PyTorch.
    (tmp_path / "omp.h").write_text('extern "C" int omp_get_thread_num();')

    def build_it(source, compiler="", status=0):
        """Returns the object, and what its program prints."""
        (tmp_path / "a.cpp").write_text(source)
        gxx, env = compiler_prefix / "rocm/bin/gfx-g++", {VARIABLE: root, HOST_COMPILER_VARIABLE: compiler}
        compiled = run(gxx, "-I.", "-O2", "-fopenmp", "-c", "a.cpp", cwd=tmp_path, env=env, status=status)
        if status:
            return b"", compiled.stderr
        run(gxx, "-fopenmp", "a.o", "-o", "a", cwd=tmp_path)
        return (tmp_path / "a.o").read_bytes(), run(tmp_path / "a", env={"OMP_WAIT_POLICY": "passive"}).stdout

    return build_it


def test_clangs_loops_run_on_libgomp_as_gccs_do(build):
    (clangs, ours), (gccs, theirs) = build(SCHEDULES), build(SCHEDULES, "gcc")
    assert b"clang version" in clangs and b"clang version" not in gccs
    assert b"GOMP_parallel" in clangs
    assert ours == theirs and ours.endswith("20540 20540\n")


@pytest.mark.parametrize("source", [REDUCTION, "int main() { return __builtin_has_attribute(main, cold); }"])
def test_what_clang_cannot_do_goes_to_gcc(build, source):
    assert b"clang version" not in build(source)[0]


def test_an_error_is_gccs_and_names_the_file_from_the_projects_top(build):
    assert "\na.cpp:1:21: error: " in build("int main() { return missing; }", status=1)[1]
