"""conda, micromamba and pixi against the channel."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.audit import audit
from gfxforge.builder import build
from gfxforge.conda import tools
from gfxforge.core import paths
from support.commands import gfxforge, run
from support.recipes import write_recipe
from support.servers import serve_folder

CLIENTS = ["conda", "micromamba", "pixi"]
OPERATORS = Path(__file__).with_name("cpu_operators.py")


@dataclass
class Environment:
    client: str
    folder: Path
    channels: list[str]

    @property
    def prefix(self):
        return self.folder / ".pixi/envs/default"

    def do(self, verb, *specs, status=0):
        """`verb` is create, install or update."""
        if self.client == "pixi":
            manifest = self.folder / "pixi.toml"
            if verb == "create":
                header = f'channels = {json.dumps(self.channels)}\nplatforms = ["linux-64"]\nconda-pypi-map = {{}}'
                manifest.write_text(f'[workspace]\nname = "test"\n{header}\n')
            command = ["pixi", "--no-progress", "update" if verb == "update" else "add", *specs]
            command += ["--manifest-path", manifest, "--tls-root-certs=system"]
        else:
            channels = [word for channel in self.channels for word in ("-c", channel)]
            everything = ["--all"] if verb == "update" else []
            command = [
                self.client,
                verb,
                "-y",
                "-p",
                self.prefix,
                "--override-channels",
                *channels,
                *specs,
                *everything,
            ]
        done = run(*command, status=status, env={"CONDA_REGISTER_ENVS": "false"})
        return done.stdout + done.stderr

    def build_of(self, name):
        records = (path.stem.rsplit("-", 2) for path in self.prefix.glob("conda-meta/*.json"))
        return next(build for installed, _, build in records if installed == name)


def build_into(channel, names, gfx, stack=None):
    data = matrix.load()
    build(names, data.select([gfx], data.stack(stack)), data.stack(stack), channel)
    return channel


@pytest.fixture(scope="module")
def monai_channel(tmp_path_factory):
    return build_into(tmp_path_factory.mktemp("channel"), ["monai"], "gfx942")


@pytest.mark.parametrize(
    ("client", "scheme"),
    [
        pytest.param(client, scheme, marks=[] if (client, scheme) == ("pixi", "http") else [pytest.mark.full])
        for client in CLIENTS
        for scheme in ("file", "http")
    ],
)
def test_a_client_installs_monai_with_the_emulator(monai_channel, tmp_path, client, scheme):
    with serve_folder(monai_channel) if scheme == "http" else nullcontext(monai_channel.as_uri()) as url:
        environment = Environment(client, tmp_path, [f"{url}/label/emulator", tools.conda_forge(), url])
        environment.do("create", "monai-rocm", "gfx942")
    assert environment.build_of("gfx-runtime").startswith("emulator_")
    assert environment.build_of("monai-rocm").startswith("gfx942_")
    assert environment.build_of("pytorch").startswith("cpu_")
    assert "operators match" in run("env", "-i", environment.prefix / "bin/python", OPERATORS).stdout
    shutil.rmtree(environment.prefix)


@pytest.mark.parametrize("client", [pytest.param("conda", marks=pytest.mark.full), "micromamba", "pixi"])
def test_without_the_label_or_the_vendors_pytorch_the_solve_fails(monai_channel, tmp_path, client):
    environment = Environment(client, tmp_path, [monai_channel.as_uri(), tools.conda_forge()])
    assert "gfx-runtime" in environment.do("create", "monai-rocm", "gfx942", "gfx-stack-rocm72", status=1)


@pytest.fixture(scope="module")
def variants_channel(tmp_path_factory):
    """`app` for both architectures; `only-gfx950` and `only-rocm100` would each need a switch."""
    project = tmp_path_factory.mktemp("variants")
    write_recipe(project, "app", run=["${{ gfx }}"], per_gfx=True)
    write_recipe(project, "only-gfx950", run=["gfx950"])
    write_recipe(project, "only-rocm100", run=["gfx-stack-rocm100"])
    gfxforge("build", "app", "only-gfx950", "--gfx", "gfx942,gfx950", cwd=project)
    gfxforge("build", "only-rocm100", "--gfx", "gfx942", "--stack", "rocm100", cwd=project)
    # A newer build for the other architecture, which an update would like to take.
    write_recipe(project, "app", "echo newer", run=["${{ gfx }}"], per_gfx=True)
    gfxforge("build", "app", "--gfx", "gfx950", cwd=project)
    return project / "channel"


@pytest.mark.parametrize("client", CLIENTS)
def test_the_architecture_and_the_stack_hold(variants_channel, tmp_path, client):
    environment = Environment(client, tmp_path, [variants_channel.as_uri()])
    assert "gfx-arch" in environment.do("create", "gfx942", "gfx950", status=1)
    environment.do("create", "gfx942", "gfx-stack-rocm72")
    environment.do("install", "app")
    for other, mutex in (("gfx950", "gfx-arch"), ("only-gfx950", "gfx-arch"), ("only-rocm100", "gfx-stack")):
        assert mutex in environment.do("install", other, status=1)
    environment.do("update")
    builds = [environment.build_of(name).partition("_")[0] for name in ("app", "gfx-arch", "gfx-stack")]
    assert builds == ["gfx942", "gfx942", "rocm72"]


def conda_build(project, name):
    """Builds the staged recipes of `name` and all that it needs with `conda build` alone."""
    output = project / "conda-bld"
    for folder in gfxforge("build", name, "--gfx", "gfx942", "--stage", "staged", cwd=project).stdout.splitlines():
        command = ["conda", "build", folder, "-c", tools.conda_forge(), "--output-folder", output]
        run(*command, cwd=project, env={"CCACHE_DIR": paths.cache_dir("ccache")})
    return output


def test_conda_build_builds_a_recipe(tmp_path):
    assert list(conda_build(tmp_path, "gfx942").glob("noarch/gfx942-1-*.conda"))


@pytest.mark.full
def test_conda_build_builds_monai_and_the_toolkit(tmp_path):
    (package,) = conda_build(tmp_path, "monai").glob("linux-64/monai-rocm-1.6.2-gfx942_*.conda")
    assert audit(package, matrix.Target("gfx942"), exact=True).ok
