import json
from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.matrix.per_architecture import PerArchitecture
from gfxforge.validate import coverage, packages, report_files
from gfxforge.validate.report import Case, Extension, Job, Jobs, Report
from gfxforge.validate.suites import discover


def parse(gfx=(), **given):
    return PerArchitecture.parse({"prefix": ["/envs/{gfx}"]} | given, gfx, matrix.load())


def test_an_architectures_own_value_outranks_the_general_one():
    choices = parse(["GFX90A;MI300X"], constraint=["mi300x=a=b", "memory=big"], account=[])
    old, new = choices.targets
    assert choices.values(old, ["constraint", "account"]) == {"constraint": "memory=big"}
    assert choices.values(new, ["constraint"]) == {"constraint": "a=b"}
    assert choices.prefix(new) == Path("/envs/gfx942")


@pytest.mark.parametrize(
    ("gfx", "given", "said"),
    [
        (["gfx942"], {"gres": ["gfx942=a", "MI300X=b"]}, "two values for gfx942"),
        (["gfx942"], {"gres": ["gfx950=a"]}, "not among the architectures"),
        (["gfx942"], {"gres": ["gfx94=a"]}, "unknown architecture"),
        (["gfx942:xnack+,gfx942:xnack-"], {}, "twice"),
    ],
)
def test_refused_choices(gfx, given, said):
    with pytest.raises(InputError, match=said):
        parse(gfx, **given)


@pytest.mark.parametrize(
    ("signature", "template"),
    [
        ("void blur<float, 3, 16>(int, float*, MatrixEntry<float>*)", "blur<float, N, N>"),
        ("void a::(anonymous namespace)::k<c10::Half, long>(a::Impl<c10::Half, long>)", "a::k<c10::Half, long>"),
        ("void finish<16u, true>(float const*)", "finish<N, true>"),
        ("void apply<void (*)(int), float4>(int)", "apply<void (*)(int), float4>"),
        ("Kernel3D(float*)", "Kernel3D"),
        ("plain_c", "plain_c"),
    ],
)
def test_a_template_keeps_its_types_and_loses_its_sizes(signature, template):
    assert coverage.template_of(signature) == template


def test_a_result_is_tied_only_to_the_package_whose_bytes_ran(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    for name, file in (("mine", "lib/_C.so"), ("gfx942", "etc/arch"), ("unrelated", "lib/libz.so")):
        record = {"name": name, "version": "1", "build": "0", "sha256": f"{name}-hash"}
        record["paths_data"] = {"paths": [{"_path": file, "sha256": "built"}]}
        (tmp_path / f"conda-meta/{name}.json").write_text(json.dumps(record))

    def tested(sha256):
        found, findings = packages.tested(
            tmp_path, [], [Extension(module="m", path=f"{tmp_path}/lib/_C.so", sha256=sha256)]
        )
        return [package.sha256 for package in found], [finding.code for finding in findings]

    assert tested("built") == (["gfx942-hash", "mine-hash"], [])
    assert tested("patched") == (["gfx942-hash"], ["modified-package"])


def test_merged_jobs_claim_no_more_than_the_weakest(tmp_path):
    def job(backend, **fields):
        report = Report(prefix="p", host="h", started="now", backend=backend, **fields)
        report_files.write(report, tmp_path)
        assert report_files.read(tmp_path) == report
        return Job(gfx="gfx942", id="1", state="COMPLETED", log="log", report=report)

    passed = [Case(suite="s", name="t", outcome="passed")]
    real, emulated = job("hardware", tests=passed), job("emulator", tests=passed)
    idle = job("none", findings=[Finding.error("no-device", "no GPU.", "Add one.")])
    failed = job("hardware", tests=[Case(suite="s", name="t", outcome="failed")])
    assert Jobs(jobs=[real, emulated], findings=[]).to_json()["backend"] == "emulator"
    assert [Jobs(jobs=jobs, findings=[]).status for jobs in ([real], [real, idle], [idle, failed])] == [0, 3, 1]


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ({"version": 2, "module": "m"}, "format version 2"),
        ({"version": 1, "module": "m", "tests": ["../outside.py"]}, "tests.0"),
        ({"version": 1, "module": "m", "not_launched": {"k": ""}}, "not_launched.k"),
    ],
)
def test_bad_manifests(tmp_path, manifest, said):
    (folder := tmp_path / "share/gfxforge/kernels/theirs").mkdir(parents=True)
    (folder / "suite.yaml").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=said):
        discover(tmp_path)
