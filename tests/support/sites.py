"""A user's project with a conda-forge, a PyPI and a channel of its own, all small and all on disk."""

import hashlib
import io
import json
import os
import sys
import tarfile
import zipfile
from pathlib import Path

import zstandard
from packaging.utils import canonicalize_name

from gfxforge import envs, matrix
from gfxforge.conda.channel import Channel
from gfxforge.core import paths
from gfxforge.envs.catalog import Catalog
from gfxforge.install.installing import install
from gfxforge.install.own_channel import OwnChannel
from gfxforge.install.selection import select
from gfxforge.lock import locking as lock
from gfxforge.pins import lockfile
from support.wheels import make_wheel, metadata

SITE_PACKAGES = "lib/python3.12/site-packages"
ONE_VARIANT = {"architectures": "gfx942", "stacks": "rocm72", "runtimes": "rocm"}

# A build backend that needs nothing, so that a source build takes no time. It notes where it ran.
BACKEND = """
import pathlib, sys, tomllib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None, editable=False):
    project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
    name, version = project["name"], project["version"]
    info, file = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(pathlib.Path(folder, file), "w") as wheel:
        if editable:
            wheel.writestr(f"{name}.pth", str(pathlib.Path.cwd()))
        else:
            wheel.writestr(f"{name}.py", pathlib.Path(f"{name}.py").read_text())
        needs = "".join(f"Requires-Dist: {each}\\n" for each in project.get("dependencies", []))
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return file

def build_editable(folder, config_settings=None, metadata_directory=None):
    return build_wheel(folder, editable=True)
"""


def source_tree(name, code, needs=(), build_needs=(), backend=BACKEND):
    """The files of a Python project."""
    pyproject = (
        f'[build-system]\nrequires = {json.dumps(build_needs)}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {json.dumps(needs)}\n'
    )
    return {"pyproject.toml": pyproject, "backend.py": backend, f"{name}.py": code}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def _tar_zst(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode, info.mtime = len(content), 0o755 if name.startswith("bin/") else 0o644, 1_700_000_000
            archive.addfile(info, io.BytesIO(content))
    return zstandard.compress(data.getvalue())


def make_conda(folder, name, version, build, files, subdir="linux-64", link=None, **index):
    """A `.conda` file. `@PREFIX@` in a file stands for the prefix."""
    placeholder = "/opt/placeholder".ljust(255, "_")
    contents, entries = {}, []
    for path, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        contents[path] = data = data.replace(b"@PREFIX@", placeholder.encode())
        entry = {"_path": path, "path_type": "hardlink", "sha256": hashlib.sha256(data).hexdigest()}
        if placeholder.encode() in data:
            entry |= {"prefix_placeholder": placeholder, "file_mode": "binary" if b"\0" in data else "text"}
        entries.append(entry | {"size_in_bytes": len(data)})
    number = int(last) if (last := build.rpartition("_")[2]).isdigit() else 0
    index = {"name": name, "version": version, "build": build, "build_number": number, "subdir": subdir} | index
    info = {"index.json": {"depends": []} | index, "paths.json": {"paths_version": 1, "paths": entries}}
    info |= {"link.json": json.loads(link)} if link else {}
    stem = f"{name}-{version}-{build}"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}.conda", "w") as archive:
        archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        archive.writestr(f"pkg-{stem}.tar.zst", _tar_zst(contents))
        archive.writestr(
            f"info-{stem}.tar.zst", _tar_zst({f"info/{k}": json.dumps(v).encode() for k, v in info.items()})
        )
    return folder / f"{stem}.conda"


class Project:
    """A user's folder. It becomes the current one, so gfxforge runs there both in this process and as a child of it."""

    def __init__(self, root, monkeypatch):
        self.root, self.project, self.prefix = root, root / "project", root / "prefix"
        (self.project / "envs").mkdir(parents=True)
        monkeypatch.chdir(self.project)

    def env(self, name="app", **fields):
        (self.project / f"envs/{name}.yaml").write_text(json.dumps(fields))

    def lock(self, name="app", **update):
        """Locks an env, and returns the pins of its first variant as they were written."""
        outcome = lock.lock(envs.load(name), Catalog(matrix.load()), lock.Update(**update))
        return next(iter(lockfile.read(outcome.lock.path).pins.values()))

    def stale(self, name="app"):
        return lock.check(envs.load(name), Catalog(matrix.load()))

    def lock_text(self, name="app"):
        return (self.project / f"lockfiles/{name}.lock").read_text()

    def publish_own(self, *pins):
        """Puts empty packages with the pins' names into ./channel, as if they had been built."""
        for pin in pins:
            noarch = {"noarch": "generic"} if pin.subdir == "noarch" else {}
            made = make_conda(self.root / "made", pin.name, pin.version, f"{pin.build}_0", {}, pin.subdir, **noarch)
            Channel(self.project / "channel").publish(made, pin.label)

    def install(self, name="app", *, lock=None, gfx="gfx942", channel="channel", whole=False, **options):
        selection = select(None if lock else name, lock, gfx, None, None)
        install(selection, self.prefix, OwnChannel(channel, **options), whole=whole)
        return installed(self.prefix)


class Site(Project):
    """A project that reaches no index and no cache but its own."""

    def __init__(self, root, monkeypatch):
        super().__init__(root, monkeypatch)
        self.forge, self.index = root / "mirror/conda-forge", root / "simple"
        self._rendered, self._monkeypatch, self._caches = paths.cache_dir("rendered"), monkeypatch, 0
        for folder in (self.index, root / "home"):
            folder.mkdir(parents=True)
        for name in [name for name in os.environ if name.startswith(("PIP_", "UV_", "CONDA", "XDG_", "RATTLER_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(root / "home"))
        monkeypatch.setenv("GFXFORGE_CONDA_FORGE", str(self.forge))
        monkeypatch.setenv("GFXFORGE_VENDOR_INDEX", str(root / "no-vendor"))
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", self.index.as_uri())
        self.empty_caches()
        Channel(self.forge).index()

    def empty_caches(self):
        self._caches += 1
        self.cache = self.root / f"cache{self._caches}"
        self.cache.mkdir()
        (self.cache / "rendered").symlink_to(self._rendered)  # the recipes' renderings, which hold no packages
        self._monkeypatch.setenv("GFXFORGE_CACHE", str(self.cache))

    def conda(self, name, version="1.0", depends=(), *, build="h_0", files=None, pypi=None, extras=(), **index):
        """Publishes a package on this site's conda-forge. With `pypi`, it holds the distribution of that name."""
        files = {f"share/{name}.txt": version} if files is None else files
        if pypi:
            module = pypi.replace("-", "_")
            files |= {
                f"{SITE_PACKAGES}/{module}/__init__.py": "origin = 'conda'",
                f"{SITE_PACKAGES}/{module}-{version}.dist-info/METADATA": metadata(pypi, version, extras),
            }
        depends = [*depends, *(["python"] if pypi else [])]
        made = make_conda(self.root / "made", name, version, build, files, depends=depends, **index)
        return Channel(self.forge).publish(made)

    def python(self):
        """A package that makes its prefix a virtual environment of the Python that runs the tests."""
        real = Path(sys.executable).resolve()
        start = f'#!/bin/bash\nexec -a "$0" {real} "$@"\n'
        files = {"bin/python": start, "bin/python3.12": start, "pyvenv.cfg": f"home = {real.parent}\n"}
        self.conda("python", "3.12.0", files=files | {f"{SITE_PACKAGES}/README": ""})

    def pytorch_dependencies(self):
        """Whatever the vendor's PyTorch and torchvision need of conda-forge."""
        self.python()
        self.conda("python_abi", "3.12", build="8_cp312")
        for name in ("filelock", "fsspec", "jinja2", "networkx", "pillow", "setuptools", "sympy", "typing_extensions"):
            self.conda(name, "99")
        self.conda("numpy", "2.1", pypi="numpy")

    def wheel(self, name, version="1.0", requires=(), files=None, tag="py3-none-any", **options):
        files = {f"{name.replace('-', '_')}/__init__.py": "origin = 'pypi'"} if files is None else files
        return self.offer(
            make_wheel(self.index / canonicalize_name(name), name, version, files, requires, tag, **options)
        )

    def offer(self, file):
        """Lists a file that lies in its project's folder of the index."""
        links = (
            f'<a href="{sibling.name}#sha256={hashlib.sha256(sibling.read_bytes()).hexdigest()}">{sibling.name}</a>'
            for sibling in file.parent.iterdir()
            if sibling.name != "index.html"
        )
        (file.parent / "index.html").write_text("\n".join(links))
        return file


def installed(prefix):
    """The conda packages of a prefix, as {name: (version, build)}."""
    stems = (path.stem.rsplit("-", 2) for path in (prefix / "conda-meta").glob("*.json"))
    return {name: (version, build) for name, version, build in stems}


def versions(pins):
    return {pin.name: pin.version for pin in pins}
