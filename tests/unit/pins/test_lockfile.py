import codecs
import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfxforge.core.errors import InputError
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import CondaPin, Lock, OwnPin, Pins, PypiPin, WheelPin
from gfxforge.pins.variants import Variant, abbreviate

HASH = "ab" * 32
VARIANTS = [Variant(*fields) for fields in itertools.product(("s1", "s2"), ("gfx90a", "gfx942"), ("emulator", "rocm"))]
PINS = Pins(
    own=(
        OwnPin(
            name="pytorch",
            version="2.13.0",
            build="rocm72_h1",
            subdir="linux-64",
            inputs=HASH,
            wheels=(WheelPin(name="torch", version="2.13.0+rocm7.2", unresolved=True),),
        ),
    ),
    conda=(CondaPin(file="noarch/typing-extensions-1!4.0-pyh_0.tar.bz2", size=1, sha256=HASH),),
    pypi=(PypiPin(name="mine", path='../"odd" \\ nämé', editable=True),),
    from_conda=("torch",),
)
TEXT = lockfile.render(Lock(Path(), "app", HASH, {VARIANTS[0]: PINS}))
seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def read(folder, data):
    (folder / "app.lock").write_bytes(data if isinstance(data, bytes) else data.encode())
    return lockfile.read(folder / "app.lock")


@seeded
@given(st.sets(st.sampled_from(VARIANTS), min_size=1))
def test_patterns_cover_exactly_the_chosen_variants(chosen):
    patterns = abbreviate(chosen, VARIANTS)
    assert {variant for variant in VARIANTS if any(pattern.covers(variant) for pattern in patterns)} == chosen


def test_a_whole_runtime_is_one_pattern():
    assert abbreviate([variant for variant in VARIANTS if variant.runtime == "rocm"], VARIANTS) == [("*", "*", "rocm")]


@seeded
@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.sampled_from("12")), min_size=8, max_size=8))
def test_what_is_written_is_read_back(tmp_path_factory, choices):
    def pins(chosen):
        files = (f"noarch/{name}-{version}-0.conda" for name, version in sorted(chosen.items()))
        return Pins(conda=tuple(CondaPin(file=file, size=1, sha256=HASH) for file in files))

    held = dict(zip(VARIANTS, map(pins, choices), strict=True))
    text = lockfile.render(Lock(Path(), "app", HASH, held))
    assert read(tmp_path_factory.getbasetemp(), text).pins == held
    assert text.count("noarch/") == len({pair for chosen in choices for pair in chosen.items()})


@pytest.mark.parametrize("data", [TEXT, codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-16")])
def test_a_lock_reads_the_same_however_it_was_saved(tmp_path, data):
    lock = read(tmp_path, data)
    assert lock.pins == {VARIANTS[0]: PINS} and not lock.edited
    (pin,) = lock.pins[VARIANTS[0]].conda
    assert (pin.name, pin.version, pin.build) == ("typing-extensions", "1!4.0", "pyh_0")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "has format version 2"),
        ("noarch/typing", "noarch/../../typing", "conda.0.file"),
        (f'size = 1, sha256 = "{HASH}"', "size = 1", "conda.0.sha256"),
        (", unresolved = true", "", "either a sha256"),
        ('"s1/gfx90a/emulator",', '"s1/gfx90a",', "is not STACK/ARCH/RUNTIME"),
        ('name = "pytorch"', 'name = "typing-extensions"', "pins a package twice"),
        ("[[group]]", "[[group", "is not a lockfile"),
        ("[[group]]", "deep = " + "[" * 5000, "is not a lockfile"),
    ],
    ids=range(8),
)
def test_a_damaged_lock_is_refused(tmp_path, old, new, message):
    assert old in TEXT
    with pytest.raises(InputError, match=message):
        read(tmp_path, TEXT.replace(old, new))
