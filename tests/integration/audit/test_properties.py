"""Each parser gives back what was written, and meets any damage with its own error."""

import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gfxforge.audit import audit
from gfxforge.core.errors import InputError
from gfxforge.formats import archive, bundle, kpack
from gfxforge.formats.region import Allowance, spooled
from gfxforge.matrix import Target
from support import audit_inputs as inputs
from support.audit_inputs import kernels, put

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80, suppress_health_check=HealthCheck)
names = st.text("abcxyz_-", min_size=1, max_size=8)
blobs = st.dictionaries(names, st.binary(max_size=64), min_size=1, max_size=4)
# Where to write, as a share of the length, and what: the ends of a field's range find the most.
edits = st.lists(
    st.tuples(
        st.integers(0, 2**16), st.sampled_from([b"\0", b"\1", b"\x7f", b"\xff", b"\xff" * 8]) | st.binary(max_size=4)
    ),
    min_size=1,
    max_size=6,
)


def whole(region):
    return region.peek(0, region.size)


@seeded
@given(
    st.lists(st.tuples(blobs, st.sampled_from([None, (1, 0), (1, 1), (2, 1), (3, 0)]), st.integers(0, 40)), max_size=4)
)
def test_bundles_round_trip(written):
    section = b""
    for entries, packing, padding in written:
        plain = inputs.plain_bundle(entries)
        section += (inputs.compressed_bundle(plain, *packing) if packing else plain) + bytes(padding)
    with spooled(iter([section])) as region:
        read = [{label: whole(code) for label, code in found} for found in bundle.bundles(region, Allowance(0))]
    assert read == [entries for entries, _, _ in written]


@seeded
@given(blobs, st.booleans())
def test_kernel_packs_round_trip(written, compress):
    with spooled(iter([inputs.kernel_pack("gfx942", written, compress)])) as region:
        read = {key: whole(code) for key, _, code in kpack.code_objects(region, Allowance(0))}
    assert read == {f"{key}#0": code for key, code in written.items()}


@seeded
@given(files=blobs, suffix=st.sampled_from(archive.SUFFIXES))
def test_archives_round_trip(tmp_path, files, suffix):
    path = inputs.wheel(tmp_path, files) if suffix == ".whl" else inputs.conda(tmp_path, files, suffix=suffix)
    read = {member.name: b"".join(member.chunks) for member in archive.members(path, Allowance(0))}
    assert {name: data for name, data in read.items() if "/" not in name} == files


@pytest.fixture(scope="module")
def seeds(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    code = shop.code_object(kernels("a", "b"), "gfx942")
    hip = shop.library(source='extern "C" void hipA() {}', soname="libamdhip64.so.7", versions="hip_1 { global: *; };")
    source = 'extern "C" void hipA(); void f() { hipA(); }'
    linked = shop.library(source=source, needs=[hip], runpath="$ORIGIN", versions="V_1 { global: *; };")
    return {
        "linked.so": linked,
        "fat.so": shop.fat("gfx942"),
        "packed.so": shop.packed("lib.so", "a_@GFXARCH@.kpack"),
        "code.co": code,
        "plain.hipfb": inputs.plain_bundle({"hipv4-amdgcn-amd-amdhsa--gfx942": code}),
        "compressed.hipfb": shop.bundle(kernels("a"), "gfx942", flags=["--offload-compress"]),
        "zstd.kpack": inputs.kernel_pack("gfx942", {"lib.so#0": code}),
        "plain.kpack": inputs.kernel_pack("gfx942", {"lib.so#0": code}, compress=False),
        "a.whl": inputs.wheel(folder, {"a.so": linked}).read_bytes(),
        "a.conda": inputs.conda(folder, {"a.so": linked}).read_bytes(),
        "a.tar.bz2": inputs.conda(folder, {"a.so": linked}, suffix=".tar.bz2").read_bytes(),
    }


SEEDS = "linked.so fat.so packed.so code.co plain.hipfb compressed.hipfb zstd.kpack plain.kpack a.whl a.conda a.tar.bz2"


def damaged(data, changes):
    data = bytearray(data)
    # Padding is most of an ELF file, and changing it proves nothing.
    places = [index for index in range(len(data)) if any(data[max(index - 7, 0) : index + 1])]
    for share, value in changes:
        at = places[share * 40503 % len(places)]
        data[at : at + len(value)] = value
    return bytes(data)


@pytest.mark.parametrize("name", SEEDS.split())
@seeded
@given(changes=edits)
def test_damage_gives_a_report_or_an_input_error(seeds, tmp_path, name, changes):
    with contextlib.suppress(InputError):
        report = audit(put(tmp_path / name, damaged(seeds[name], changes)), Target("gfx942"), kernels=0)
        assert not (report.ok and any(file.unknown for file in report.files))


@pytest.mark.parametrize("name", SEEDS.split())
@settings(seeded, max_examples=25)
@given(data=st.data())
def test_a_truncated_file_is_never_fine(seeds, tmp_path, name, data):
    length = data.draw(st.integers(0, len(seeds[name]) - 1))
    with contextlib.suppress(InputError):
        assert not audit(put(tmp_path / name, seeds[name][:length])).ok


json_values = st.recursive(st.none() | st.integers() | st.text(max_size=12), lambda inner: st.lists(inner, max_size=3))


@seeded
@given(record=st.dictionaries(st.sampled_from(["name", "version", "build", "depends", "files"]), json_values))
def test_any_conda_metadata(tmp_path, record):
    put(tmp_path / "conda-meta/ext-1-gfx942_0.json", json.dumps(record))
    with contextlib.suppress(InputError):
        assert audit(tmp_path).files == ()


@seeded
@given(metadata=st.text(), record=st.text())
def test_any_wheel_metadata(tmp_path, metadata, record):
    folder = tmp_path / "site-packages/amd_x-1.dist-info"
    put(folder / "METADATA", f"Name: amd-x\nRequires-Dist: {metadata}")
    put(folder / "RECORD", record)
    assert audit(tmp_path).files == ()
