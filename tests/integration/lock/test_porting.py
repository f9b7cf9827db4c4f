"""A dependency with GPU sources becomes one of our packages, built for the variant's card."""

import json

import pytest

from support.commands import gfxforge, run
from support.projects import FILES, write_project
from support.sites import installed
from support.wheels import make_sdist


@pytest.mark.full
@pytest.mark.parametrize("kind", ["folder", "git", "sdist"])
def test_an_extension_is_locked_built_for_the_card_and_run(real_site, kind):
    site = real_site
    tree = write_project(site.root / "lanes")
    run("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a", cwd=tree)
    sdist = make_sdist(site.root, "lanes", "0.3", FILES, ["torch", "msgpack"])
    asked = {"folder": "../../lanes", "git": f"lanes @ git+{tree.as_uri()}", "sdist": f"lanes @ {sdist.as_uri()}"}[kind]
    site.env(pip=asked, exclude="nvidia-cudnn-cu12", stacks="rocm72", architectures="gfx942", runtimes="emulator")
    (locked,) = json.loads(gfxforge("lock", "--json").stdout)["locks"]
    assert [(item["name"], item["how"]) for item in locked["verdict"]["compiled"]] == [("lanes-rocm", "for the card")]
    assert "no change" in gfxforge("lock").stdout and site.stale() == []
    assert "lanes -> msgpack" in gfxforge("why", "msgpack").stdout

    gfxforge("install", "app", "--prefix", site.prefix, "--gfx", "gfx942", "--runtime", "emulator")
    assert installed(site.prefix)["lanes-rocm"][1].startswith("gfx942_")
    code = "import lanes, torch; print(lanes.twice(torch.arange(3.0).cuda()).tolist())"
    assert run(site.prefix / "bin/python", "-c", code).stdout == "[0.0, 2.0, 4.0]\n"

    (tree / "csrc/double.cu").write_text((tree / "csrc/double.cu").read_text().replace("2 *", "3 *"))
    assert site.stale() == ["the inputs of lanes-rocm have changed"] * (kind == "folder")


@pytest.mark.full
def test_its_setup_py_decides_whether_and_how_a_source_is_ported(real_site):
    def asking(name, condition):
        setup = (
            "import os\nfrom setuptools import setup\nfrom torch.utils.cpp_extension import CUDA_HOME, CUDAExtension\n"
            f"setup(name='{name}', version='1', ext_modules=[CUDAExtension('k', ['k.cu'])] if {condition} else [])"
        )
        files = {"setup.py": setup, "k.cu": "#ifdef USE_ROCM\n#endif\n__global__ void k() {}"}
        return f"{name} @ {make_sdist(real_site.root, name, '1', files).as_uri()}"

    one = {"stacks": "rocm72", "architectures": "gfx942", "runtimes": "emulator"}
    conditions = {"always": "True", "nvidia": "CUDA_HOME", "optional": "os.getenv('OPTIONAL_OPS')"}
    real_site.env(pip=["torch", *(asking(*pair) for pair in conditions.items())], **one)
    pins = real_site.lock()
    ways = {pin.name: [way for way in ("--stock", "gfx-cuda-compat") if way in pin.recipe] for pin in pins.ported}
    assert ways == {"always": ["--stock"], "nvidia": ["gfx-cuda-compat"]}
    assert "optional" in {pin.name for pin in pins.pypi}
    real_site.env(pip=["torch", asking("broken", "1 / 0")], **one)
    said = gfxforge("lock", status=1).stderr
    assert "broken cannot be ported" in said and "ZeroDivisionError" in said and "exclude: [broken]" in said
