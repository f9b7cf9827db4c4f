"""The hardware path up to its first kernel, with stand-ins for the vendors' wheels and for the nodes."""

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from gfxforge.node import doctor
from gfxforge.validate.run import RunRequest, prepare
from support.audit_inputs import Workshop, problems, put, tree
from support.environments import make_suite
from support.nodes import MI250X, MI300X, node, with_live_driver
from support.sites import SITE_PACKAGES
from support.stand_in_stacks import StandIns

CARDS = {"gfx90a": ("AMD Instinct MI250X", MI250X), "gfx942": ("AMD Instinct MI300X", MI300X)}
OF_HIPCIM = {"click": "8", "lazy_loader": "0.4", "fastrlock": "0.8", "scikit-image": "0.25", "scipy": "1.15"}


@pytest.fixture(scope="module")
def stand_ins(compiler_prefix, tmp_path_factory):
    return StandIns(Workshop(compiler_prefix, tmp_path_factory.mktemp("stand-ins")))


class Rehearsal:
    def __init__(self, site, stand_ins, monkeypatch, stack, gfx):
        self.prefix, self.gfx, self.monkeypatch, self.stand_ins = site.prefix, gfx, monkeypatch, stand_ins
        site.pytorch_dependencies()
        for name, version in OF_HIPCIM.items():
            site.conda(name, version)
        site.wheel("ext", files={"ext/__init__.py": "", "ext/_C.so": stand_ins.extension()})
        variant = {"architectures": gfx, "stacks": stack, "runtimes": "rocm"}
        site.env(conda=["gfx-runtime", *["hipcim"] * (gfx == "gfx942")], pip=["ext"], **variant)
        site.lock()
        self.packages = site.install(gfx=gfx, wheels=stand_ins.wheels(stack))
        make_suite(self.prefix, {"module": "ext", "distribution": "ext"})

        name, card = CARDS[gfx]
        self.root = node(site.root / "node", *[card] * 8, driver="6.14.14")
        put(self.root / "usr/include/c++/13/type_traits", "")
        monkeypatch.setenv("STAND_IN_CARD", f"{name};{gfx}:sramecc+:xnack-;{with_live_driver(self.root)}")
        monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)

    def load_module(self, folder):
        libraries = tree(self.root / folder / "lib", self.stand_ins.system_rocm())
        self.export(LD_LIBRARY_PATH=libraries, ROCM_PATH=libraries.parent)

    def export(self, **variables):
        for name, value in variables.items():
            self.monkeypatch.setenv(name, str(value))

    def problems(self):
        """What doctor says, once the checks before `test` have said the same and let every suite through."""
        found = problems(doctor(self.prefix, self.root))
        ready = prepare(RunRequest(self.prefix, 120, require="hardware", gfx=Target(self.gfx), root=self.root))
        assert (problems(ready.report), ready.report.tests) == (found, []), ready.report.findings
        assert (ready.report.backend, [suite.name for suite in ready.suites]) == ("hardware", ["sample", "stack"])
        assert [library.startswith(str(self.prefix)) for library in ready.report.runtime] == [True, True]
        assert [extension.module for extension in ready.report.extensions] == ["ext/_C.so"]
        return found


@pytest.fixture(params=["rocm72", pytest.param("rocm100", marks=pytest.mark.full)])
def rehearse(request, stand_ins, site, monkeypatch):
    return lambda gfx: Rehearsal(site, stand_ins, monkeypatch, request.param, gfx)


def test_an_mi250x_alone_and_in_a_frontier_like_job(rehearse, tmp_path):
    stage = rehearse("gfx90a")
    assert stage.problems() == []
    inspection = audit(stage.prefix, Target("gfx90a"))
    assert problems(inspection) == [], inspection.findings

    stage.load_module("opt/rocm-7.1.1")
    tree(stage.root, {"dev/cxi0": "", "proc/mounts": f"home:/ccs {tmp_path}/home nfs rw 0 0\n"})
    stage.export(SLURM_JOB_ID=7, SLURM_JOB_NUM_NODES=2, ROCR_VISIBLE_DEVICES="0,1,2,3,4,5,6,7", GPU_DEVICE_ORDINAL=0)
    assert stage.problems() == ["warning slingshot-monitor", "warning miopen-cache-shared"]
    stage.export(FI_MR_CACHE_MONITOR="kdreg2", MIOPEN_USER_DB_PATH=tmp_path, MIOPEN_CUSTOM_CACHE_DIR=tmp_path)
    assert doctor(stage.prefix, stage.root).findings == ()

    # On rocm72, doctor was content only because install added this link.
    if (link := stage.prefix / SITE_PACKAGES / "torch/lib/libnuma.so").is_symlink():
        link.unlink()
        assert problems(doctor(stage.prefix, stage.root)) == ["warning libnuma-link"]


def test_an_mi300x_with_hipcim_and_a_system_rocm_on_the_path(rehearse):
    stage = rehearse("gfx942")
    assert "hipcim" in stage.packages
    stage.load_module("opt/rocm")
    if "gfx-rocm-sdk" not in stage.packages:
        put(stage.root / "opt/amdgpu/lib/x86_64-linux-gnu/dri/radeonsi_drv_video.so", "")
    assert stage.problems() == []
