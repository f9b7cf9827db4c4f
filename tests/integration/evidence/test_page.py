"""`gfxforge report`. The reports here are written by hand, to see what the page makes of each kind."""

import json
import os
import re
import shutil

import pytest

from gfxforge.conda.reading import read_info
from gfxforge.core.files import sha256_of
from support.commands import gfxforge, run
from support.recipes import published, write_recipe
from support.servers import serve_folder

# Both sources have `b`, which a test run counts once.
TEMPLATE = """#include <hip/hip_runtime.h>
template <int> __global__ void b(int *x) { *x = 2; }
template __global__ void b<0>(int *);
"""
SOURCES = {"a.hip": TEMPLATE + "__global__ void a(int *x) { *x = 1; }\n", "b.hip": TEMPLATE}


@pytest.fixture(scope="module")
def built(tmp_path_factory, compiler_prefix):
    project = tmp_path_factory.mktemp("page")
    script = f"""
        {compiler_prefix}/bin/hipcc -fPIC --offload-arch=${{{{ gfx }}}} -c "$RECIPE_DIR"/?.hip
        {compiler_prefix}/bin/ld.lld -shared a.o b.o -o "$PREFIX/libapp.so"
    """
    write_recipe(project, "app", script, files=SOURCES, extra={"gpu_code": True}, per_gfx=True)
    gfxforge("build", "app", "--gfx", "gfx942,gfx950", cwd=project)
    return project


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


def write_report(project, backend="emulator", outcome="passed", launched=1, sha256=None, **fields):
    (package,) = (file for file in published(project / "channel", "app") if "gfx942" in file.name)
    (library,) = read_info(package, "paths.json")["paths"]
    report = {
        "version": 1,
        "prefix": "/home/somebody/env",
        "host": "private-node",
        "started": "2026-01-02T03:04:05+00:00",
        "backend": backend,
        "gfx": "gfx942",
        "card": "<script>card</script>",
        "packages": [{"name": "app", "version": "1", "build": "0", "sha256": sha256 or sha256_of(package)}],
        "extensions": [
            {"module": "app", "path": "/home/somebody/a.so", "sha256": library["sha256"], "launched": launched}
        ],
        "kernels": {"launched": 1, "total": 2},
        "tests": [{"suite": "app", "name": "test", "outcome": outcome, "launches": 1}],
    }
    (project / "report.json").write_text(json.dumps(report | fields))
    return "report.json"


def cells(project, *reports, row="app"):
    said = gfxforge("report", *(word for report in reports for word in ("--add", report)), cwd=project).stdout
    for name, *texts in (re.split(r"  +", line) for line in said.splitlines()):
        if name in ("package", "suite"):
            header = texts
        elif name == row:
            by_gfx = dict(zip(header, texts, strict=True))
    return [by_gfx[gfx] for gfx in ("gfx90a", "gfx942", "gfx950", "gfx1100") if gfx in by_gfx]


def levels(project, *reports):
    return [cell.partition(" (")[0] for cell in cells(project, *reports)]


def run_of(day, selection="all", **outcomes):
    """The fields of a report with the suites `app`, whose tests are named, and `wsi`, which launches nothing."""
    suites = [{"name": "app", "packages": ["app"], "kernels": {"launched": 1, "total": 2}}, {"name": "wsi"}]
    tests = [
        {"suite": "wsi" if name == "slide" else "app", "name": name, "outcome": outcome, "launches": name != "slide"}
        for name, outcome in outcomes.items()
    ]
    return {"started": f"2026-01-0{day}T00:00:00+00:00", "selection": selection, "suites": suites, "tests": tests}


@pytest.mark.full
def test_each_cell_has_its_coverage_and_a_narrow_pass_hides_no_failure(project):
    def after(launched, *run, **outcomes):
        return cells(project, write_report(project, launched=launched, **run_of(*run, **outcomes)))[1:3]

    assert after(1, 1, a="passed", b="failed") == ["failed (1 of 2 kernels)", "inspected (0 of 2 kernels)"]
    assert after(1, 2, "-k a", a="passed")[0] == "failed (1 of 2 kernels)"
    assert after(1, 3, "-k b", b="passed")[0] == "emulated (1 of 2 kernels)"
    assert (
        '<span class="level emulated">emulated</span> <br><small>1 of 2' in (project / "channel/index.html").read_text()
    )


@pytest.mark.full
def test_a_suite_with_no_kernel_is_shown_and_its_failure_is_its_own(project):
    report = write_report(project, "hardware", launched=2, **run_of(1, a="passed", slide="failed"))
    assert cells(project, report)[1] == "hardware (2 of 2 kernels)"
    report = write_report(project, "hardware", launched=0, **run_of(2, "--suite wsi", slide="passed"))
    assert cells(project, report, row="wsi") == ["passed (1 of 1 tests, on a GPU node)"]
    assert "<th>wsi</th>" in (project / "channel/index.html").read_text()
    assert cells(project, write_report(project, "hardware", launched=0, **run_of(3, a="failed")))[1].startswith(
        "failed (0"
    )


def test_the_tables_go_into_the_marked_part_of_a_file_and_the_rest_stays(project):
    readme = project / "README.md"
    readme.write_text("# Mine\n")
    assert "has no place for the tables" in gfxforge("report", "--markdown", readme, cwd=project, status=2).stderr
    before, after = b"\xef\xbb\xbf<!-- gfxforge report -->\r\n", b"<!-- end of gfxforge report -->\r\nmine\n"
    readme.write_bytes(before + b"an old table\r\n" + after)
    fields = run_of(1, a="passed")
    fields["suites"].append({"name": "<b>|", "packages": ["compiled-by-triton"]})
    fields["tests"].append({"suite": "<b>|", "name": "a", "outcome": "passed", "launches": 1})
    gfxforge("report", "--add", write_report(project, **fields), "--markdown", readme, cwd=project)
    written = readme.read_bytes()
    assert written.startswith(before) and written.endswith(after)
    lines = written.decode().split("\r\n")
    assert lines[2] == "| package | gfx942 | gfx950 |"
    assert "| app | emulated (1 of 2 kernels) | inspected (0 of 2 kernels) |" in lines
    assert r"| \<b\>\| | passed (1 of 1 tests, on the emulator) |" in lines


def test_the_level_rises_with_the_evidence_and_falls_with_a_failure_on_hardware(project):
    assert levels(project) == ["not built", "inspected", "inspected", "not built"]
    assert levels(project, write_report(project, launched=0))[1] == "inspected"
    (stored,) = (project / "channel/reports").iterdir()
    stored.unlink()
    assert cells(project, write_report(project))[1:3] == ["emulated (1 of 2 kernels)", "inspected (0 of 2 kernels)"]
    assert levels(project, write_report(project, "hardware", "failed"))[1] == "failed"


def test_a_result_does_not_pass_to_a_newer_build(project):
    assert levels(project, write_report(project, "hardware"))[1] == "hardware"
    page = (project / "channel/index.html").read_text()
    assert "1 of 2" in page
    assert "<script>card" not in page
    assert "://" not in page
    assert not any("somebody" in path.read_text() for path in (project / "channel/reports").iterdir())
    (project / "recipes/app/a.hip").write_text(SOURCES["a.hip"].replace("2", "3"))
    gfxforge("build", "app", "--gfx", "gfx942", cwd=project)
    assert levels(project)[1] == "inspected"


def test_a_report_on_other_files_is_refused(project):
    refusal = gfxforge("report", "--add", write_report(project, sha256="0" * 64), cwd=project, status=2)
    assert "names no package of this channel" in refusal.stderr
    assert "is not JSON" in gfxforge("report", "--add", "recipes/app/a.hip", cwd=project, status=2).stderr
    assert not (project / "channel/reports").exists()


@pytest.mark.full
def test_in_chromium_the_commands_name_the_address_that_the_page_came_from(project, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert browser, "install Chromium, which conda-forge does not have"
    levels(project, write_report(project))
    alone = [
        *("--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
        *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-logging=stderr"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # as root it does not start otherwise
    ]
    with serve_folder(project / "channel") as url:
        shown = run(browser, *alone, "--dump-dom", f"{url}/index.html", timeout=180)
    assert ":CONSOLE" not in shown.stderr
    text = " ".join(re.sub(r"<[^>]+>", "", shown.stdout).split())
    assert f"conda install -c {url} -c conda-forge app gfx942" in text
    assert '<span class="level emulated">' in shown.stdout
    assert "Kernels by vector registers: 2 at ≤32" in shown.stdout
    assert "&lt;script&gt;card" in text
