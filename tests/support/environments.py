"""Small Python environments with a stand-in PyTorch, and suites to run in them."""

import json
import sysconfig
import textwrap
import venv
from pathlib import Path

from support.commands import gfxforge

TORCH = """
from types import SimpleNamespace
__version__ = "2.13.0"
version = SimpleNamespace(hip={hip!r})
cuda = SimpleNamespace(
    is_available=lambda: {card!r} is not None,
    get_device_properties=lambda index: SimpleNamespace(name={card!r}, gcnArchName={gfx!r} + ":sramecc+:xnack-"),
    synchronize=lambda: None,
)
"""


def site_packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def make_environment(prefix, card="emulated GPU", gfx="gfx942", hip="7.2", torch=None, pytest=True):
    """`torch` replaces the stand-in's source; an empty one leaves PyTorch out."""
    venv.create(prefix, symlinks=True, system_site_packages=pytest)
    source = TORCH.format(card=card, gfx=gfx, hip=hip) if torch is None else torch
    if source:
        (site_packages(prefix) / "torch").mkdir()
        (site_packages(prefix) / "torch/__init__.py").write_text(source)
    return prefix


def make_suite(prefix, manifest=None, **files):
    """Installs the suite `sample` into `prefix`, as a package would."""
    folder = prefix / "share/gfxforge/kernels/sample"
    folder.mkdir(parents=True)
    (folder / "suite.yaml").write_text(json.dumps({"version": 1, "module": "torch"} | (manifest or {})))
    for name, source in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(source))
    return prefix


def run_suites(prefix, folder, *arguments, status=0, env=None):
    """The report of `gfxforge test`, run in `folder`."""
    done = gfxforge("test", "--prefix", prefix, "--json", *arguments, cwd=folder, status=None, env=env)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    failures = [f"{case['name']}: {case['message']}" for case in report.get("tests", ()) if case["outcome"] == "failed"]
    assert done.returncode == status, "\n".join([f"status {done.returncode}", str(report["findings"]), *failures[:10]])
    return report


def by_name(report):
    return {case["name"].split("::")[-1]: case for case in report["tests"]}


def codes(report):
    return [finding["code"] for finding in report["findings"]]
