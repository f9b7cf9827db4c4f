"""A project whose pins are old: what it leaves open is taken from its day, and what must move goes the least way."""

import json

import pytest

from gfxforge import envs, matrix
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import sha256_of
from gfxforge.lock import adopt
from support.commands import run
from support.servers import QuietFiles, serve
from support.sites import ONE_VARIANT, versions, write_files


@pytest.fixture
def release(site, monkeypatch):
    """Publishes a wheel on an index that, as PyPI does, says when."""
    days = {}

    class Dated(QuietFiles):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=site.index)

        def do_GET(self):
            if not (wheels := list((site.index / self.path.strip("/")).glob("*.whl"))):
                return super().do_GET()
            files = [
                {"filename": wheel.name, "url": wheel.name, "hashes": {"sha256": sha256_of(wheel)}} | days[wheel]
                for wheel in wheels
            ]
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.end_headers()
            return self.wfile.write(json.dumps({"meta": {"api-version": "1.1"}, "name": "", "files": files}).encode())

    def publish(name, version, day, **options):
        days[site.wheel(name, version, **options)] = {"upload-time": f"{day}T12:00:00Z"}

    site.pytorch_dependencies()
    with serve(Dated) as url:
        monkeypatch.setenv("PIP_INDEX_URL", url)
        yield publish


def init(site, text, name="requirements.txt"):
    proposal = adopt.propose(
        "app", [write_files(site.project, {name: text}) / name], matrix.load(), ["gfx942"], "rocm72", resolve=True
    )
    assert not proposal.failure
    proposal.path.write_text(proposal.render() + "runtimes: rocm\n")
    return envs.load("app").file


def test_what_is_left_open_is_taken_from_the_day_or_as_soon_after_as_fits(site, release):
    release("top", "1", "2024-02-01", requires=["hub", "native", "bounded>=2", "numpy"])
    release("hub", "1", "2024-01-01"), release("hub", "2", "2024-03-01", requires=["gone"])
    release("hub", "3", "2024-03-02"), release("gone", "1", "2023-01-01"), release("gone", "2", "2025-01-01")
    release("native", "1", "2024-01-01", tag="cp38-cp38-manylinux1_x86_64")
    release("native", "2", "2024-05-01"), release("native", "3", "2025-01-01")
    release("bounded", "1", "2024-01-01"), release("bounded", "2", "2025-01-01")
    release("numpy", "1.26.4", "2024-02-05"), release("numpy", "2.1", "2024-08-18")
    site.conda("numpy", "1.26.4", pypi="numpy")
    site.env(pip=["top", "torch"], as_of="2024-03-01", **ONE_VARIANT)
    pins = site.lock()
    assert versions(pins.pypi) == {"top": "1", "hub": "2", "gone": "1", "native": "2", "bounded": "2"}
    assert versions(pins.conda)["numpy"] == "1.26.4"
    site.env(pip=["top", "torch"], **ONE_VARIANT)
    assert site.stale()
    pins = site.lock(everything=True)
    assert (versions(pins.pypi)["hub"], versions(pins.conda)["numpy"]) == ("3", "2.1")


@pytest.mark.parametrize(
    ("text", "day"),
    [("a==1\nb==1\nc==1\nd\n", "2024-06-01"), ("a==1\nb==1\nd==1\n", "2024-01-01"), ("a==1\nb\nc\nd\n", None)],
)
def test_init_dates_a_project_only_if_it_pins_most_of_what_it_needs(site, release, text, day):
    for name in "abcd":
        release(name, "1", "2024-06-01" if name == "c" else "2021-01-01"), release(name, "2", "2026-01-01")
    assert init(site, text).as_of == day


def test_a_binary_beside_numpy_2_goes_to_the_nearest_major_release_that_was_built_since(site, release):
    release("native", "1.0", "2021-01-01", tag="cp38-cp38-manylinux1_x86_64")
    release("numpy", "2.1", "2024-08-18")
    days = {"2.0": "2024-01-01", "3.0": "2024-07-01", "3.1": "2024-08-01", "4.0": "2025-01-01"}
    for version, day in days.items():
        release("native", version, day, tag="cp312-cp312-manylinux1_x86_64")
    assert init(site, "native==1.0\ntorch\nnumpy\n").overrides == ("native==3.1",)


@pytest.mark.parametrize(("kind", "day"), [("sdist", "2024-03-01"), ("old commit", "2024-05-01"), ("new commit", None)])
def test_init_dates_a_project_that_has_been_left_alone(site, release, kind, day):
    release("a", "1", "2024-01-01"), release("it", "1", "2024-03-01"), release("it", "2", "2025-01-01")
    write_files(site.project, {"PKG-INFO" if kind == "sdist" else "README": "Name: it\nVersion: 1\n"})
    when = {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z"} if kind == "old commit" else {}
    run("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a", env=when)
    assert init(site, "a\n").as_of == day


def test_a_day_that_is_none_is_refused(site):
    site.env(gpu=False, as_of="last spring")
    with pytest.raises(InputError, match="write a day as"):
        site.lock()


def test_a_conda_pin_moves_to_the_nearest_release_that_resolves(site):
    site.pytorch_dependencies()
    site.conda("frames", "1.6.0", depends=["absent"])
    for version in ("1.1.0", "1.7.0", "1.7.2", "1.8.0", "1.9.0", "2.0.0"):
        site.conda("frames", version), site.conda("images", version, pypi="images")
    site.conda("python_abi", "3.8", build="8_cp38"), site.conda("frames", "1.5.3", depends=["python_abi 3.8.* *_cp38"])
    site.conda("viewer", depends=["images >=1.8"])
    needs = ["frames=1.5.3", "viewer", {"pip": ["images==1.7.0"]}]
    file = init(site, json.dumps({"dependencies": needs}), "environment.yml")
    assert set(file.overrides) == {"frames==1.7.2", "images==1.8.0"}
    assert {"frames": "1.7.2", "images": "1.8.0"}.items() <= versions(site.lock().conda).items()


@pytest.mark.parametrize(("bound", "taken"), [(">=2", {"ui": "2", "escape": "2.1"}), (">=3", {"ui": "1"})])
def test_a_release_that_conda_lacks_comes_from_pypi_if_condas_packages_allow_it(site, bound, taken):
    site.python()
    site.conda("escape", "3.0", pypi="escape"), site.conda("templates", depends=[f"escape {bound}"])
    site.wheel("escape", "2.1"), site.wheel("ui", "1"), site.wheel("ui", "2", requires=["escape<3"])
    site.env(gpu=False, conda=["templates"], pip=["ui"])
    pins = site.lock()
    assert versions(pins.pypi) == taken and ("escape" in versions(pins.conda)) == ("escape" not in taken)
    assert site.lock() == pins


def test_a_wheel_gets_the_release_that_loads_with_the_stack_and_the_libraries_that_it_links_to(site):
    site.pytorch_dependencies()
    rule = {"pypi": ["codec"], "action": "keep", "reason": "the rest need CUDA", "libraries": ["av <9"]}
    rule["releases"] = {"<2.11": "==1", ">=2.11": "==2"}
    write_files(site.project, {"envs/rules.yaml": json.dumps({"version": 1, "packages": [rule]})})
    for version in ("1", "2", "3"):
        site.wheel("codec", version)
    site.wheel("speech", requires=["codec"]), site.conda("av", "8"), site.conda("av", "9")
    site.env(pip=["speech"], **ONE_VARIANT)
    pins = site.lock()
    assert (versions(pins.pypi)["codec"], versions(pins.conda)["av"]) == ("2", "8") and site.lock() == pins
    site.env(pip=["codec==1"], exclude="av", **ONE_VARIANT)
    with pytest.raises(GfxforgeError, match="The bound codec==2 is gfxforge's: the rest need CUDA"):
        site.lock()
    assert init(site, "codec==1\n").overrides == ("codec>=1",) and versions(site.lock().pypi) == {"codec": "2"}
