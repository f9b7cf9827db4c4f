import json
import re
import shutil
from pathlib import Path

import pytest

from gfxforge.conda import tools
from support.commands import gfxforge, run
from support.sites import source_tree, write_files

PROBE = """
import json, ssl, sys, sysconfig, zoneinfo
print(json.dumps([sys.prefix, ssl.get_default_verify_paths().openssl_cafile, sysconfig.get_config_var("LIBDIR")]))
"""


def on_a_bare_node(script, *arguments, **options):
    """Runs a script with none of our environment, and with no network where a user may turn that off."""
    offline = ["unshare", "-rn"] if run("unshare", "-rn", "true", status=None).returncode == 0 else []
    return run(*offline, "env", "-i", "PATH=/usr/bin:/bin", "bash", "-euc", script, "bash", *arguments, **options)


@pytest.mark.parametrize("name", ["app.tar.gz", "app.tar.zst"])
def test_a_tar_works_at_another_path(site, name):
    site.python()
    files = {"etc/where": "@PREFIX@/lib", "lib/binary": b"\0@PREFIX@/a:@PREFIX@/b\0rest"}
    site.conda("native", files=files | {"etc/conda/activate.d/native.sh": "export NATIVE=$CONDA_PREFIX/native"})
    site.wheel("tool", files={"tool.py": "import sys\ndef main(): print(sys.prefix)"}, scripts=["tool = tool:main"])
    mine = write_files(site.project / "mine", source_tree("mine", "print('mine')"))
    site.env(gpu=False, conda=["native"], pip=["tool", "-e ../mine"])
    site.lock()
    gfxforge("pack", "app", "--output", site.root / name)
    for folder in (site.cache, site.forge, site.index, mine):
        shutil.rmtree(folder)

    there = site.root / "another path"
    there.mkdir()
    run("tar", "-xf", site.root / name, "-C", there)
    assert on_a_bare_node('"$1/bin/tool"', there).stdout == f"{there}\n"
    size = (there / "lib/binary").stat().st_size
    script = 'source "$1/bin/gfx-activate"; echo "$NATIVE"; python -c "import mine"'
    for _ in range(2):
        assert on_a_bare_node(script, there).stdout == f"{there}/native\nmine\n"
    assert (there / "etc/where").read_text() == f"{there}/lib"
    assert (there / "lib/binary").read_bytes() == f"\0{there}/a:{there}/b".encode().ljust(size - 4, b"\0") + b"rest"

    moved = there.rename(site.root / "moved")
    assert "Unpack the archive again" in on_a_bare_node('"$1/bin/gfx-relocate"', moved, status=1).stderr


def test_a_failed_pack_leaves_the_old_file(site):
    site.python()
    site.env(gpu=False, conda=["python"])
    site.lock()
    shutil.rmtree(site.forge)
    output = write_files(site.root / "out", {"app.tar": "old"}) / "app.tar"
    gfxforge("pack", "app", "--output", output, "--force", status=1)
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


@pytest.fixture
def python_env(real_site):
    real_site.env(gpu=False, conda=["python 3.12.*"], pip=["pygments"])
    real_site.lock()
    return real_site


@pytest.mark.full
def test_a_squashfs_image_is_ready_for_its_mount_point(python_env):
    image, there = python_env.root / "app.sqfs", python_env.root / "mounted"
    gfxforge("pack", "app", "--output", image, "--mount-point", there)
    run(tools.environment(["squashfs-tools >=4.5"]) / "bin/unsquashfs", "-d", there, image)
    assert list(there.glob("lib/python3.12/site-packages/pygments/__pycache__/*.pyc"))
    found = json.loads(on_a_bare_node('"$1/bin/python" -c "$2"', there, PROBE).stdout)
    assert found == [str(there), f"{there}/ssl/cert.pem", f"{there}/lib"]
    assert "Pygments version" in on_a_bare_node('"$1/bin/pygmentize" -V', there).stdout


def small_system(folder):
    """A base image of this machine's shell and C library, in place of one from a registry."""
    programs = [Path(shutil.which(name, path="/usr/bin:/bin")) for name in ("sh", "dirname", "realpath", "grep", "env")]
    libraries = {Path(path) for program in programs for path in re.findall(r"/\S+", run("ldd", program).stdout)}
    libc = next(path for path in libraries if path.name == "libc.so.6")
    libraries |= {
        libc.with_name(f"lib{name}") for name in ("m.so.6", "dl.so.2", "pthread.so.0", "util.so.1", "rt.so.1")
    }
    for source, target in [
        *((program, f"/bin/{program.name}") for program in programs),
        *((library, library) for library in libraries),
    ]:
        copy = folder / Path(target).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    return folder


@pytest.mark.full
def test_apptainer_builds_the_definition_and_runs_it(python_env):
    home = tools.environment(["apptainer"])
    env = {"PATH": f"{home}/bin:/usr/bin:/bin", "APPTAINER_CONFIGDIR": python_env.root / "apptainer"}
    gfxforge("export", "app", "--format", "apptainer", "--output", "app.def")
    gfxforge("pack", "app", "--output", "app.tar")
    base = ["--build-arg", "bootstrap=localimage", "--build-arg", f"base={small_system(python_env.root / 'base')}"]
    run(home / "bin/apptainer", "build", *base, "app.sif", "app.def", env=env)
    start = [home / "bin/apptainer", "run", "--no-privs", "app.sif"]
    found = json.loads(run(*start, "python", "-c", PROBE, env=env).stdout)
    assert found == ["/opt/env", "/opt/env/ssl/cert.pem", "/opt/env/lib"]

    python_env.env(gpu=False, conda=["python 3.12.*"])
    python_env.lock()
    gfxforge("export", "app", "--format", "apptainer", "--output", "app.def")
    refused = run(home / "bin/apptainer", "build", *base, "other.sif", "app.def", env=env, status=255)
    assert "The archive was not packed from this lock." in refused.stderr.splitlines()
