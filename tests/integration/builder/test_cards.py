"""Building for cards that the bundled locks leave out, and how a client that knows its card picks a package."""

import asyncio
import json

import pytest
from rattler import GenericVirtualPackage, PackageName, Version, solve

from gfxforge import matrix
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import write_index
from gfxforge.pins.variants import Variant
from support.commands import gfxforge
from support.projects import FILES
from support.recipes import published
from support.sites import write_files

SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

modules = [CUDAExtension("_total", ["total.cu"])]
setup(name="one", version="1", ext_modules=modules, cmdclass={"build_ext": BuildExtension})
"""


@pytest.mark.full
@pytest.mark.parametrize(("card", "gfx"), [("MI100", "gfx908"), ("8060S", "gfx1151"), ("RX9070XT", "gfx1201")])
def test_an_extension_is_built_and_inspected(tmp_path, card, gfx):
    source = FILES["csrc/total.cu"].replace('#include "module.h"', FILES["csrc/module.h"])
    write_files(tmp_path / "one", {"setup.py": SETUP, "total.cu": source, "LICENSE": FILES["LICENSE"]})
    gfxforge("add", "./one", cwd=tmp_path)
    gfxforge("build", "one", "--gfx", card, cwd=tmp_path)
    (package,) = published(tmp_path / "channel", "one-rocm")
    assert gfx in gfxforge("audit", package, "--gfx", card, "--json").stdout
    assert json.loads(gfxforge("audit", package, "--gfx", "gfx942", "--json", status=1).stdout)["findings"]


@pytest.mark.parametrize(
    ("isa", "asked", "picked"),
    [("9.0.10", "kit", "gfx90a"), ("12.0.1", "kit", "gfx1201"), (None, "gfx1201", "gfx1201")],
)
def test_a_client_that_knows_its_card_picks_it_and_any_other_is_unaffected(tmp_path, isa, asked, picked):
    catalog, cards = Catalog(matrix.load()), ("gfx90a", "gfx1201")
    own = {gfx: catalog.packages(Variant("rocm72", gfx, "rocm")) for gfx in cards}
    write_index(tmp_path, [own[gfx][name] for gfx in cards for name in (gfx, "gfx-arch")])
    index = json.loads((path := tmp_path / "noarch/repodata.json").read_text())
    for gfx in cards:
        kit = {"name": "kit", "version": "1", "build": gfx, "build_number": 0, "depends": [gfx], "subdir": "noarch"}
        index["packages.conda"][f"kit-1-{gfx}.conda"] = kit
    path.write_text(json.dumps(index))
    system = [GenericVirtualPackage(PackageName("__amdgpu_arch"), Version(isa), "0")] if isa else []
    records = asyncio.run(solve([tmp_path.as_uri()], [asked], platforms=["noarch"], virtual_packages=system))
    assert {record.name.normalized for record in records} & set(cards) == {picked}
