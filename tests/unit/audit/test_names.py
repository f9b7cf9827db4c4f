"""Demangling, and what names say."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gfxforge.audit.demangle import demangle, qualified_name
from gfxforge.audit.libraries import processors_in
from gfxforge.audit.package import lower_bound
from gfxforge.audit.wording import printable

seeded = settings(derandomize=True, database=None, deadline=None)


def test_demangling_keeps_order_and_leaves_c_names():
    names = ["_Z5scalePf", "plain", "_ZNK3c105Error4whatEv", "_Z", "_Z5scalePf", "a\n_Z1b"]
    assert demangle(names) == ["scale(float*)", "plain", "c10::Error::what() const", "_Z", "scale(float*)", names[-1]]


def test_a_name_that_the_demangler_turns_down_keeps_its_outline():
    assert demangle(["_ZN7rocprim6detail4sortI" + "Li1E" * 600 + "$"]) == ["rocprim::detail::sort(...)"]


@seeded
@given(st.lists(st.text("abc_", min_size=1, max_size=12), min_size=2), st.sampled_from(["Ev", "IiEEvT_", "C2Ev"]))
def test_qualified_names_round_trip(parts, tail):
    assert qualified_name("_ZN" + "".join(f"{len(part)}{part}" for part in parts) + tail) == "::".join(parts)


@seeded
@given(st.text("_ZNL0123456789gfx>=.,²\x1b") | st.text())
def test_any_text(text):
    assert printable(qualified_name(f"_ZN{text}")).isprintable()
    assert all(str(target) in text.lower() for target in processors_in(text))
    assert lower_bound(text) != ()


def test_architectures_and_bounds_in_names():
    assert list(map(str, processors_in("ext-1+GFX90A gfx1100_h1 gfx110x gfx12-0 gfx94X gfxforge"))) == [
        "gfx90a",
        "gfx1100",
    ]
    assert [lower_bound(text) for text in (">=2.17,>=2.28,<3", "2.13.*", "<3", "")] == [(2, 28), (2, 13), None, None]
