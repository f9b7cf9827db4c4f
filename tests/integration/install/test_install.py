import logging
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from gfxforge import matrix
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import sha256_of
from gfxforge.install import staging
from gfxforge.net.download import HashMismatchError
from gfxforge.pins import lockfile
from support.commands import ROOT, gfxforge, run
from support.servers import serve_folder
from support.sites import BACKEND, ONE_VARIANT, installed, source_tree, versions, write_files
from support.wheels import make_sdist, make_wheel, stand_in_wheels

RECIPE = """
package: {name: solver, version: "1"}
build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  noarch: generic
  script: mkdir -p $PREFIX/share && cp $RECIPE_DIR/data $PREFIX/share/solver.txt
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(site, code):
    return run(site.prefix / "bin/python", "-c", code, cwd=site.root).stdout.strip()


def leftovers(site):
    return [path.name for path in site.root.glob(".prefix.*") if path.is_dir()]


def test_it_installs_the_lock_and_not_what_is_newest_and_says_what_it_writes(site, caplog):
    site.conda("zlib", files={"a": "12345", "etc/where": "@PREFIX@/lib"})
    site.env(gpu=False, conda=["zlib"])
    site.lock()
    site.conda("zlib", "2.0")
    for index in site.forge.glob("*/repodata.json"):
        index.unlink()  # nothing could be solved now
    with caplog.at_level(logging.INFO, "gfxforge"):
        assert site.install() == {"zlib": ("1.0", "h_0")}
    assert f"writing 1 packages: 2 files, {5 + 255 + 4} bytes" in caplog.text
    assert (site.prefix / "etc/where").read_text() == f"{site.prefix}/lib"
    assert not leftovers(site)


def test_rolling_back_works_with_empty_caches_after_the_recipe_has_changed(site):
    site.conda("zlib")
    recipe = write_files(site.project / "recipes/solver", {"recipe.yaml": RECIPE, "data": "A"})
    site.env(conda=["solver", "zlib"], **ONE_VARIANT)
    site.publish_own(*(pin for pin in site.lock().own if pin.name != "solver"))
    first = shutil.copy(site.project / "lockfiles/app.lock", site.root / "a.lock")
    site.install()
    before = contents(site.prefix / "share")
    assert before == {"solver.txt": b"A", "zlib.txt": b"1.0"}

    (recipe / "data").write_text("B")
    site.conda("zlib", "2.0", files={"share/new.txt": "new"})
    site.lock(everything=True)
    site.empty_caches()
    site.install()
    assert contents(site.prefix / "share") == {"solver.txt": b"B", "new.txt": b"new"}

    site.empty_caches()
    with serve_folder(site.project / "channel") as url:
        site.install(lock=first, channel=url)
    assert contents(site.prefix / "share") == before
    with pytest.raises(GfxforgeError, match="lacks these builds of the lock: solver-1-h") as caught:
        site.install(lock=first, channel="empty")
    assert "recipes have changed" in caught.value.fix


def test_once_built_our_own_package_is_pinned_by_its_sha256(site):
    recipe = write_files(site.project / "recipes/solver", {"recipe.yaml": RECIPE, "data": "A"})
    site.env(conda=["solver"], **ONE_VARIANT)

    def solver(**update):
        return next(pin for pin in site.lock(**update).own if pin.name == "solver")

    assert solver().sha256 is None
    site.install()
    pin = solver()
    assert pin.sha256 == sha256_of(next(site.project.glob("channel/noarch/solver-*")))

    # A channel with an older build gives these inputs another number.
    (recipe / "data").write_text("older")
    gfxforge("build", "solver", "--gfx", "gfx942", "--channel", "older")
    (recipe / "data").write_text("A")
    site.empty_caches()
    assert site.install(channel="older")["solver"] == ("1", f"{pin.build}_1")

    shutil.rmtree(site.project / "channel")
    assert solver() == pin
    site.publish_own(pin)  # the same name, and other bytes
    with pytest.raises(HashMismatchError, match=f"expected sha256 {pin.sha256}") as caught:
        site.install()
    assert "--update-package solver" in caught.value.fix
    assert solver(names=["solver"]).sha256 != pin.sha256
    site.install()


def test_a_recipes_toolchain_is_locked_with_the_envs(site):
    site.conda("zlib")
    uses_zlib = RECIPE.replace("$RECIPE_DIR/data", "$BUILD_PREFIX/share/zlib.txt") + "requirements: {build: [zlib]}\n"
    write_files(site.project / "recipes/solver", {"recipe.yaml": uses_zlib})
    site.env(conda=["solver"], **ONE_VARIANT)
    assert "toolchains: wrote" in gfxforge("lock").stdout
    site.conda("zlib", "2.0")
    for options, version in ((["--update"], "1.0"), (["--update-toolchains"], "2.0")):
        gfxforge("lock", *options)
        site.install()
        assert (site.prefix / "share/solver.txt").read_text() == version


@pytest.mark.parametrize("damaged", ["conda-forge", "channel", "pypi"])
def test_a_file_with_another_hash_leaves_the_old_prefix(site, damaged):
    site.python()
    files = {"conda-forge": site.conda("zlib"), "pypi": site.wheel("six")}
    site.env(conda=["zlib"], pip=["six"], **ONE_VARIANT)
    site.publish_own(*site.lock().own)
    files["channel"] = next(site.project.glob("channel/noarch/gfx942-*"))
    site.install()
    before = contents(site.prefix)
    files[damaged].write_bytes(files[damaged].read_bytes() + b"\0")
    site.empty_caches()
    with pytest.raises(HashMismatchError, match=files[damaged].name):
        site.install(whole=True)
    assert contents(site.prefix) == before and not leftovers(site)


def test_a_file_edited_in_one_prefix_does_not_reach_the_next_through_the_cache(site):
    site.conda("zlib")
    site.env(gpu=False, conda=["zlib"])
    site.lock(), site.install()
    edited = site.prefix / "share/zlib.txt"
    edited.write_text("6.6")
    os.utime(edited, (time.time() + 5,) * 2)
    site.install()
    assert edited.read_text() == "1.0"


@pytest.mark.parametrize("exchange", [True, False], ids=["local", "nfs"])
def test_a_failed_source_build_leaves_the_old_prefix_and_a_good_one_replaces_it(site, monkeypatch, exchange):
    if not exchange:
        monkeypatch.setattr(staging, "_exchange", lambda *_: False)
    site.python()
    tree = write_files(site.project / "mine", source_tree("mine", "value = 1"))
    site.env(gpu=False, pip=["../mine"])
    site.lock(), site.install()
    write_files(tree, {"backend.py": "raise SystemExit('no compiler')", "mine.py": "value = 2"})
    with pytest.raises(GfxforgeError, match="no compiler"):
        site.install()
    assert python(site, "import mine; print(mine.value)") == "1"
    write_files(tree, {"backend.py": BACKEND})
    site.install()
    assert python(site, "import mine; print(mine.value)") == "2" and not leftovers(site)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_an_install_that_is_stopped_leaves_the_old_prefix(site, stop):
    site.python()
    tree = write_files(site.project / "mine", source_tree("mine", ""))
    site.env(gpu=False, pip=["../mine"])
    site.lock(), site.install()
    before, began, ended = contents(site.prefix), site.root / "began", site.root / "ended"
    wait = f"import os, time\nopen('{began}', 'w')\nwhile not os.path.exists('{ended}'): time.sleep(0.05)\nexit(1)"
    write_files(tree, {"backend.py": wait})
    command = [sys.executable, "-m", "gfxforge", "install", "app", "--prefix", site.prefix]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT / "src")}) as child:
        while not began.exists():
            assert child.poll() is None
            time.sleep(0.05)
        child.send_signal(stop)
    ended.touch()
    assert child.returncode and contents(site.prefix) == before
    assert bool(leftovers(site)) == (stop == signal.SIGKILL)
    write_files(tree, {"backend.py": BACKEND})
    site.install()
    assert not leftovers(site)


def test_a_prefix_that_was_moved_aside_by_a_killed_install_comes_back(site):
    write_files(site.root / ".prefix.gfxforge-old", {staging.MARKER: "", "kept": "yes"})
    with pytest.raises(KeyError), staging.exclusively(site.prefix), staging.swapped(site.prefix):
        raise KeyError
    assert (site.prefix / "kept").read_text() == "yes"


def test_a_full_disk_is_named(site):
    site.conda("big", files={"data": os.urandom(2**21)})
    site.env(gpu=False, conda=["big"])
    site.lock()
    if run("unshare", "-rm", "mount", "-t", "tmpfs", "none", site.root, status=None).returncode:
        pytest.skip("this system lets no user mount a small disk")
    (site.root / "small").mkdir()
    script = (
        'mount -t tmpfs -o size=1m none "$1" && "$2" -m gfxforge install app --prefix "$1/env"; echo $?; ls -A "$1"'
    )
    done = run(
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        "sh",
        site.root / "small",
        sys.executable,
        env={"PYTHONPATH": ROOT / "src"},
    )
    assert "the disk is full" in done.stderr and "Traceback" not in done.stderr
    assert [line for line in done.stdout.split() if not line.endswith("-lock")] == ["1"]


def test_a_quota_is_named(site):
    site.python()
    tree = write_files(site.project / "mine", source_tree("mine", ""))
    site.env(gpu=False, pip=["../mine"])
    site.lock()
    write_files(tree, {"backend.py": "import errno, os\nraise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))"})
    with pytest.raises(GfxforgeError, match="the disk quota is used up"):
        site.install()
    assert not site.prefix.exists()


def test_a_folder_that_gfxforge_did_not_fill_is_left_alone(site):
    site.conda("zlib")
    site.env(gpu=False, conda=["zlib"])
    site.lock()
    write_files(site.prefix, {"conda-meta/history": "", "thesis.tex": "mine"})
    with pytest.raises(InputError, match="is not empty"):
        site.install()
    assert (site.prefix / "thesis.tex").read_text() == "mine"


def test_git_sdist_and_editable_entries_are_pinned_and_built_in_the_prefix(site):
    site.python()
    site.conda("numpy", "2.1", pypi="numpy")
    site.wheel("numpy", "1.0"), site.wheel("helper"), site.wheel("needed")
    site.wheel("tool", files={"tool.py": '"""Doc."""\ndef main(): print("ran")'}, scripts=["tool = tool:main"])
    picky = f"import helper, numpy\nassert numpy.origin == 'conda'\n{BACKEND}"
    files = source_tree("packed", "", build_needs=["helper", "numpy==1.0"], backend=picky)
    sdist = make_sdist(site.index / "packed", "packed", "1.0", files)
    site.offer(sdist)
    repository = write_files(site.root / "repository", source_tree("cloned", "value = 1", needs=["needed"]))

    def commit():
        for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "A change"]):
            run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", *command, cwd=repository)

    commit()
    edited = write_files(site.project / "my code", source_tree("edited", "value = 1"))
    lines = ["tool", "packed", f"cloned @ git+{repository.as_uri()}@main", '-e "./my code"']
    write_files(site.project, {"requirements.txt": "\n".join(lines)})
    site.env(gpu=False, conda=["numpy"], requirements="../requirements.txt")
    assert set(versions(site.lock().pypi)) == {"tool", "packed", "helper", "cloned", "needed", "edited"}

    write_files(repository, {"cloned.py": "value = 2"}), commit()
    site.env(gpu=False, conda=["numpy"], pip=["needed"], requirements="../requirements.txt")
    site.empty_caches(), site.lock()
    site.project = site.project.rename(site.root / "moved")
    assert site.stale() == []
    site.install()
    write_files(site.project / edited.name, {"edited.py": "value = 33"})
    assert python(site, "import cloned, edited, packed; print(cloned.value, edited.value)") == "1 33"
    done = run(site.prefix / "bin/tool")
    assert (done.stdout, done.stderr) == ("ran\n", "")


def vendor_site(site, **fields):
    site.pytorch_dependencies()
    site.env(conda=["gfx-runtime"], **ONE_VARIANT | fields)
    pins = site.lock()
    site.publish_own(*(pin for pin in pins.own if not pin.build.startswith("rocm72") or pin.name == "gfx-stack"))
    return stand_in_wheels(site.root / "wheels", matrix.load().stack("rocm72"), "gfx942")


def test_the_first_fetch_resolves_the_vendors_wheels_and_frozen_refuses_until_then(site):
    wheels = vendor_site(site, architectures=["gfx942", "gfx950"])
    assert '{ name = "torch", version = "2.13.0+rocm7.2", unresolved = true }' in site.lock_text()
    refused = gfxforge("install", "app", "--gfx", "MI300X", "--prefix", site.prefix, "--frozen", status=1)
    assert "unresolved" in refused.stderr and "torch==2.13.0+rocm7.2" in refused.stderr and not site.prefix.exists()

    assert site.install(wheels=site.root / "wheels")["pytorch"][1].startswith("rocm72_")
    assert "unresolved" not in site.lock_text() and site.stale() == []
    (site.project / "lockfiles/vendor.yaml").unlink()  # the lock alone holds the hashes from here on
    site.lock(everything=True)
    site.install(frozen=True)
    assert python(site, "import torch; print(torch.__version__)") == "2.13.0+rocm7.2"

    wheels["torch"].write_bytes(wheels["torch"].read_bytes() + b"\0")
    site.empty_caches()
    with pytest.raises(HashMismatchError, match="torch"):
        site.install(channel="fresh", wheels=site.root / "wheels", frozen=True)


def test_a_channel_whose_package_has_another_wheel_than_the_locked_one_is_refused(site):
    vendor_site(site)
    site.install(wheels=site.root / "wheels")
    path = site.project / "lockfiles/app.lock"
    (torch,) = (
        pin.wheels[0] for pins in lockfile.read(path).pins.values() for pin in pins.own if pin.name == "pytorch"
    )
    path.write_text(site.lock_text().replace(torch.sha256, "0" * 64))
    path.write_text(lockfile.render(lockfile.read(path)))
    with pytest.raises(HashMismatchError, match="torch in pytorch-2"):
        site.install()


def test_a_need_that_only_the_first_fetch_shows_asks_for_a_new_lock(site):
    vendor_site(site)
    site.conda("optree")
    files = {"torch/lib/libamdhip64.so": ""}
    make_wheel(site.root / "wheels", "torch", "2.13.0+rocm7.2", files, ["optree"])
    with pytest.raises(GfxforgeError, match="pytorch needs optree"):
        site.install(wheels=site.root / "wheels")
    site.lock()
    assert "optree" in site.install(frozen=True)


def test_an_extension_that_builds_with_torch_never_sees_pypis(site):
    site.wheel("torch", "9.0", files={"torch/__init__.py": "raise SystemExit('the CUDA build')"})
    site.conda("pytorch", "2.13.0", build="cpu_0", pypi="torch")
    backend = f"import torch\nprint(getattr(torch, '__version__', 'cpu'), file=open('../builds', 'a'))\n{BACKEND}"
    files = source_tree("kernels", "", build_needs=["torch"], backend=backend)
    # As with a setup.py, its requirements are known only once it has run.
    files["pyproject.toml"] = files["pyproject.toml"].replace("dependencies = []", 'dynamic = ["dependencies"]')
    write_files(site.project / "kernels", files)
    vendor_site(site, pip=["../kernels"])
    assert set((site.project / "builds").read_text().split()) == {"cpu"}
    site.install(wheels=site.root / "wheels")
    assert (site.project / "builds").read_text().split()[-1] == "2.13.0+rocm7.2"


def test_a_wheel_of_another_name_cannot_overwrite_pytorch(site):
    site.wheel("torch-nightly", files={"torch/__init__.py": ""})
    vendor_site(site, pip=["torch-nightly"])
    with pytest.raises(GfxforgeError, match="torch-nightly from PyPI would overwrite torch/__init__"):
        site.install(wheels=site.root / "wheels")


def test_a_later_micromamba_install_keeps_the_locked_pytorch(site):
    vendor_site(site)
    before = site.install(wheels=site.root / "wheels")
    site.conda("pytorch", "9.0", build="cpu_0"), site.conda("timm", depends=["pytorch"])
    site.conda("timm", "2.0", depends=["pytorch >=9"])
    run(
        "micromamba",
        "install",
        "-y",
        "-r",
        site.root / "mamba",
        "-p",
        site.prefix,
        "--override-channels",
        "-c",
        site.forge,
        "timm",
    )
    assert installed(site.prefix) == before | {"timm": ("1.0", "h_0")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["monia"], "Did you mean monai?"),
        ([], "name either an env or a lockfile"),
        (["monai", "--gfx", "gfx942,gfx950"], "a prefix is for one architecture"),
        (["monai", "--gfx", "gfx999"], "unknown architecture"),
        (["monai", "--gfx", "gfx942", "--runtime", "cuda"], "there is no runtime"),
        (["unlocked"], "gfxforge lock unlocked"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(site, arguments, message):
    site.env("unlocked", extends="monai")
    assert message in gfxforge("install", *arguments, "--prefix", site.prefix, status=2).stderr
    assert not site.prefix.exists()
