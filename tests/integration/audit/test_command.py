"""`gfxforge audit` as a user meets it."""

import json

from support.audit_inputs import put, wheel
from support.commands import gfxforge


def test_json(shop, tmp_path):
    done = gfxforge(
        "audit", wheel(tmp_path, {"ext.so": shop.fat("gfx942")}), "--gfx", "MI300X,gfx950", "--json", status=1
    )
    document = json.loads(done.stdout)
    assert (document["version"], document["ok"]) == (1, False)
    assert [(file["path"], file["targets"], file["kernels"]) for file in document["files"]] == [
        ("ext.so", ["gfx942"], 2)
    ]
    [finding] = document["findings"]
    assert finding.keys() == {"code", "severity", "message", "fix"} and "gfx950" in finding["message"]


def test_text_needs_no_program_and_runs_nothing_of_the_librarys(shop, tmp_path):
    crash = "[[gnu::constructor]] void crash() { __builtin_trap(); }"
    path = put(tmp_path / "my \x1b[31m lib.so", shop.fat("gfx942", source=crash))
    text = gfxforge("audit", path, "--gfx", "GFX942", env={"PATH": ""}).stdout
    assert "scale(float*)" in text and "8/8" in text and text.endswith("ok: no findings\n")
    assert "\x1b" not in text


def test_bad_arguments(shop, tmp_path):
    path = put(tmp_path / "a.so", shop.library())
    assert "NVIDIA" in gfxforge("audit", path, "--gfx", "sm_80", status=2).stderr
    assert "not a directory" in gfxforge("audit", path, "--prefix", path, status=2).stderr
