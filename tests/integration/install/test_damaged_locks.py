"""A lockfile that was cut or edited is refused, or means the same packages."""

import codecs
import random

import pytest

from gfxforge.core.errors import InputError
from gfxforge.install.selection import select
from gfxforge.pins import lockfile
from support.commands import ROOT, gfxforge

RELEASED = ROOT / "tests/unit/released/v1/lockfiles/app.lock"
SEED = 12


def edits(data, seed, count):
    """Every cut and every lost line, and `count` seeded edits of a few bytes."""
    yield from (data[:end] for end in range(len(data)))
    lines = data.splitlines(keepends=True)
    for at, line in enumerate(lines):
        yield b"".join([*lines[:at], *lines[at + 1 :]])
        yield b"".join([*lines[:at], line, *lines[at:]])
    generator = random.Random(seed)
    for _ in range(count):
        at = generator.randrange(len(data))
        alphabet = generator.choice([b"0123456789abcdef", b"#\"'[]{},.=*/ \r\n\\", bytes(range(256))])
        new = bytes(generator.choices(alphabet, k=generator.choice([0, 1, 1, 2])))
        yield data[:at] + new + data[at + generator.choice([0, 1, 1, 1, 7]) :]


def chosen(path, variants):
    return [select(None, path, variant.gfx, variant.stack, variant.runtime).pins for variant in variants]


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.full)])
def test_any_cut_or_edit_is_refused_or_selects_the_same_packages(tmp_path, stride):
    whole, path, accepted = lockfile.read(RELEASED).pins, tmp_path / "app.lock", 0
    variants = [next(iter(whole))]
    for data in [*edits(RELEASED.read_bytes(), SEED, 1500)][::stride]:
        path.write_bytes(data)
        try:
            found = chosen(path, variants)
        except InputError:
            continue
        assert (found, lockfile.read(path).pins) == ([whole[variants[0]]], whole), data
        accepted += 1
    assert accepted > 5  # edits of the comment, and of white space


def test_an_edited_lock_is_refused_or_installs_the_same_packages(site):
    site.conda("zlib"), site.conda("tool", depends=["zlib"])
    site.env(gpu=False, conda=["tool"])
    site.lock()
    whole, path, outcomes = site.install(), site.root / "edited.lock", set()
    for data in random.Random(SEED).sample([*edits(site.lock_text().encode(), SEED, 600)], 150):
        path.write_bytes(data)
        try:
            outcomes.add(site.install(lock=path) == whole)
        except InputError:
            outcomes.add("refused")
        assert (site.prefix / "share/zlib.txt").exists() and (site.prefix / "share/tool.txt").exists()
    assert outcomes == {True, "refused"}


def test_install_export_and_pack_refuse_a_lock_with_no_groups_and_take_one_saved_on_windows(site):
    site.python()
    site.env(gpu=False, conda=["python"])
    site.lock()
    text, path = site.lock_text(), site.project / "lockfiles/app.lock"
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert "python" in site.install()
    path.write_text(text.partition("[[group]]")[0])
    for command in ("install", "--prefix", site.prefix), ("export", "--format", "pixi"), ("pack", "--output", "a.tar"):
        assert "cut short" in gfxforge(*command, "app", status=2).stderr
    assert (site.prefix / "bin/python").exists() and not (site.project / "a.tar").exists()
    site.lock()
    assert site.lock_text() == text


@pytest.mark.parametrize("path", sorted((ROOT / "lockfiles").glob("*.lock")), ids=lambda path: path.stem)
def test_the_bundled_locks_are_whole(path):
    assert lockfile.read(path).require_whole().pins
