"""Small wheels with the names and layouts of the vendors', and indexes that offer them."""

import io
import json
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import quote

from gfxforge import matrix
from gfxforge.builder import vendor as vendor_packages
from gfxforge.conda.channel import Channel
from gfxforge.recipes.vendor.layer import Layer

# NVIDIA's cuCIM, as the arguments of `fetch_from_index`.
CUCIM = (
    "cucim-cu12",
    "cucim_cu12-26.6.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
    "79122f47d21f53867daf4caab6371c3e40cfc06414e87d44d54b273ad825441a",
)


def metadata(name, version, requires):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "".join(f"{line}\n" for line in [*lines, *(f"Requires-Dist: {requirement}" for requirement in requires)])


def make_wheel(folder, name, version, files, requires=(), tag="cp312-cp312-manylinux_2_28_x86_64", scripts=()):
    stem = f"{name.replace('-', '_')}-{version}"
    members = files | {
        f"{stem}.dist-info/METADATA": metadata(name, version, requires),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        f"{stem}.dist-info/entry_points.txt": "\n".join(["[console_scripts]", *scripts, ""]),
    }
    record = f"{stem}.dist-info/RECORD"
    members[record] = "".join(f"{path},,\n" for path in [*members, record])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(zipfile.ZipInfo(member), data)
    return path


def make_sdist(folder, name, version, files, requires=()):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for member, text in (files | {"PKG-INFO": metadata(name, version, requires)}).items():
            info = tarfile.TarInfo(f"{name}-{version}/{member}")
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return path


def stand_in_wheels(folder, stack, gfx):
    """One file for each wheel of the stack's recipes, by name. Each holds what its recipe looks for, and no code."""
    wheels = {name: wheel for name, (_, wheel) in Layer(stack).wheels(gfx).items()}

    def pins(*names, marker=""):
        return [f"{name}=={wheels[name].version}{marker}" for name in names if name in wheels]

    device = f'; extra == "device-{gfx}"'
    requires = {
        "torch": ["filelock", *pins("triton", "triton-rocm", "rocm"), *pins(f"amd-torch-device-{gfx}", marker=device)],
        "torchvision": ["numpy", *pins("torch")],
        "amd-hipcim": ["amd-cupy", "click"],
    }
    made = {}
    for name, wheel in wheels.items():
        path = (wheel.recipe.holds or "shared.dat").replace("*", name.replace("-", "_"))
        files = {path: ""}
        if name in ("torch", "torchvision"):
            files[f"{name}/__init__.py"] = f"__version__ = {wheel.version!r}\n"
        if root := wheel.recipe.sdist_root:
            made[name] = make_sdist(folder, name, wheel.version, {f"{root}/{path}": "", "setup.py": "raise SystemExit"})
        else:
            made[name] = make_wheel(folder, name, wheel.version, files, requires.get(name, ()))
    return made


def make_index(folder, files, hashes=None):
    """A simple index in `folder`. `files` has a file, or a list of them, for each project."""
    for project, offered in files.items():
        page = folder / project
        page.mkdir(parents=True, exist_ok=True)
        links = []
        for file in offered if isinstance(offered, list) else [offered]:
            (page / file.name).unlink(missing_ok=True)
            (page / file.name).symlink_to(file)
            fragment = f"#sha256={hashes[project]}" if project in (hashes or {}) else ""
            links.append(f'<a href="{quote(file.name)}{fragment}">{file.name}</a>')
        (page / "index.html").write_text("\n".join(links))
    return folder


def write_recipe(name, wheel, **fields):
    """A vendor recipe in the current directory, for rocm72."""
    recipe = {"version": 1, "summary": name, "license": "MIT", "stacks": {"rocm72": {"wheels": [wheel]}}} | fields
    Path("recipes/vendor").mkdir(parents=True, exist_ok=True)
    Path(f"recipes/vendor/{name}.yaml").write_text(json.dumps(recipe))


def provide(*names, stack="rocm72", gfx="gfx942", channel="channel", **options):
    """Fills a channel in the current directory, and returns {name: file}."""
    data = matrix.load()
    chosen = data.stack(stack)
    packages = vendor_packages.provide(names, data.select([gfx], chosen), chosen, Path(channel).absolute(), **options)
    return {package.name: Channel(Path(channel).absolute()).find(package) for package in packages}
