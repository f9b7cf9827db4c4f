"""Libraries, symbols, versions and run paths."""

from pathlib import Path

import pytest

from gfxforge.audit import audit
from gfxforge.formats.elf import Symbol, read_elf
from support.audit_inputs import SITE, conda, in_site, prefix, problems, put, said, wheel

STRINGS = """
namespace std {
template <class> struct char_traits; template <class> class allocator;
%s template <class C, class T = char_traits<C>, class A = allocator<C>> class basic_string; %s
}
namespace c10 { void warn(const std::basic_string<char>&); }
"""
NEW_ABI, OLD_ABI = STRINGS % ("inline namespace __cxx11 {", "}"), STRINGS % ("", "")
WARN = "void c10::warn(const std::basic_string<char>&) {}"
CALL_WARN = "void f(const std::basic_string<char>& text) { c10::warn(text); }"


@pytest.fixture
def env(tmp_path_factory):
    return lambda files: prefix(tmp_path_factory.mktemp("env"), files)


def versioned(shop, soname, *versions):
    """A library with one function for each version."""
    source = "".join(f'extern "C" void f{n}() {{}}' for n in range(len(versions)))
    script = "".join(f"{version} {{ global: f{n}; }};" for n, version in enumerate(versions))
    return shop.library(source=source, soname=soname, versions=script)


def needing(shop, soname, version, **options):
    source = 'extern "C" void f0(); void g() { f0(); }'
    return shop.library(source=source, needs=[versioned(shop, soname, version)], **options)


def test_the_facts_of_an_elf_file(shop, tmp_path):
    path = put(tmp_path / "a.so", needing(shop, "libamdhip64.so.7", "hip_4.2", runpath="$ORIGIN:$ORIGIN/../lib"))
    facts = read_elf(path)
    assert (facts.needed, facts.runpath) == (("libamdhip64.so.7",), ("$ORIGIN", "$ORIGIN/../lib"))
    assert (facts.undefined, facts.defined) == ((Symbol("f0", "hip_4.2"),), (Symbol("_Z1gv"),))
    assert facts.needed_versions == {"libamdhip64.so.7": ("hip_4.2",)}
    provider = read_elf(put(tmp_path / "b.so", versioned(shop, "libamdhip64.so.7", "hip_4.2")))
    assert (provider.soname, provider.defined) == ("libamdhip64.so.7", (Symbol("f0", "hip_4.2"),))


@pytest.mark.parametrize("runtime", ["libamdhip64", "libamd_smi"])
def test_two_runtimes(shop, env, tmp_path, runtime):
    library = shop.library(soname=f"{runtime}.so.7")
    bundled = f"{SITE}/torch/lib/{runtime}.so"
    assert problems(audit(env({bundled: library, f"lib/{runtime}.so.7": library}))) == ["error two-runtimes"]
    assert problems(audit(env({bundled: library, f"{bundled}.7": library}))) == ["error two-runtimes"]
    assert audit(env({bundled: library, f"{bundled}.7": Path(f"{runtime}.so")})).findings == ()
    hard_linked = env({bundled: library})
    (hard_linked / f"lib/{runtime}.so.7").hardlink_to(hard_linked / bundled)
    assert audit(hard_linked).findings == ()
    assert problems(audit(conda(tmp_path, {bundled: library, f"{bundled}.7": library}))) == ["error two-runtimes"]
    assert audit(conda(tmp_path, {bundled: library, f"{bundled}.7": Path(f"{runtime}.so")})).findings == ()


def test_stubs_and_a_system_rocm_count_once_a_run_path_reaches_them(shop, env, tmp_path):
    hip = shop.library(soname="libamdhip64.so.7")
    put(tmp_path / "rocm/lib/libamdhip64.so.7", hip)

    def check(runpath):
        files = {"lib/libamdhip64.so.7": hip, "rocm/lib/libamdhip64.so.7": hip}
        return problems(audit(env(files | {"lib/ext.so": shop.fat("gfx942", needs=[hip], runpath=runpath)})))

    assert check("$ORIGIN") == []
    assert check("$ORIGIN/../rocm/lib") == check(f"{tmp_path}/rocm/lib") == ["error two-runtimes"]


def test_rocm_major_versions_mixed(shop, env, tmp_path):
    six, seven = (shop.fat("gfx942", needs=[f"libamdhip64.so.{major}"]) for major in (6, 7))
    assert problems(audit(wheel(tmp_path, {"a.so": six, "b.so": seven}))) == ["error mixed-rocm"]
    runtime = in_site({"torch/lib/libamdhip64.so": shop.library(soname="libamdhip64.so.7")})
    assert "error mixed-rocm" in problems(audit(env(runtime | in_site({"a.so": six}))))
    assert audit(env(runtime | in_site({"a.so": seven}))).findings == ()


@pytest.mark.parametrize(
    ("extension", "pytorch", "words"),
    [
        (NEW_ABI + CALL_WARN, NEW_ABI + WARN, []),
        (NEW_ABI + CALL_WARN, "namespace c10 { void warn(int) {} }", ["c10::warn(std::", "version", "c10::warn(int)"]),
        (NEW_ABI + CALL_WARN, "namespace c10 { void other() {} }", ["c10::warn(std::", "another version"]),
        (OLD_ABI + CALL_WARN, NEW_ABI + WARN, ["_GLIBCXX_USE_CXX11_ABI=0, and PyTorch with 1"]),
        (NEW_ABI + CALL_WARN, OLD_ABI + WARN, ["_GLIBCXX_USE_CXX11_ABI=1, and PyTorch with 0"]),
        ("namespace c10::cuda { void sync(); } void f() { c10::cuda::sync(); }", NEW_ABI + WARN, ["a CPU build"]),
        ("namespace c10 { [[gnu::weak]] void hook(); } void f() { c10::hook(); }", NEW_ABI + WARN, []),
    ],
    ids=["healthy", "signature", "gone", "old-abi", "new-abi", "cpu", "weak"],
)
def test_symbols_against_the_installed_pytorch(shop, env, tmp_path, extension, pytorch, words):
    torch = in_site({"torch/lib/libc10.so": shop.library(source=pytorch, soname="libc10.so")})
    files = {"ext/_C.so": shop.library(source=extension, needs=["libc10.so"])}
    installed = env(torch | in_site(files))
    conda(tmp_path / "channel/linux-64", torch, "pytorch", "2.13.0")
    conda(tmp_path / "channel/linux-64", in_site(files), depends=["gfx-runtime 2.13.*"])
    conda(tmp_path / "channel/linux-64", in_site(files), version="2.0", depends=["gfx-runtime 2.14.*"])
    for report in (
        audit(installed),
        audit(installed / SITE / "ext/_C.so"),
        audit(wheel(tmp_path, files), prefix=env(torch)),
        audit(tmp_path / "channel"),
    ):
        assert problems(report) == ["error undefined-symbol"] * bool(words)
        assert all(word in said(report, "undefined-symbol") for word in words), report.findings


def test_a_channels_package_is_checked_against_the_libtorch_that_it_names(shop, tmp_path):
    conda(tmp_path, {"opt/lib/libc10.so": shop.library(source=OLD_ABI + WARN, soname="libc10.so")}, "my-libtorch")
    files = {"lib/ext.so": shop.library(source=NEW_ABI + CALL_WARN, needs=["libc10.so"])}
    conda(tmp_path, files, "unrelated")
    assert audit(tmp_path).findings == ()
    conda(tmp_path, files, depends=["my-libtorch"])
    assert problems(audit(tmp_path)) == ["error undefined-symbol"]


def test_without_a_pytorch_the_report_says_that_it_was_not_checked(shop, tmp_path):
    report = audit(wheel(tmp_path, {"ext.so": shop.library(source=NEW_ABI + CALL_WARN, needs=["libc10.so"])}))
    assert report.ok and "libc10.so" in said(report, "external-library")


def test_a_hip_function_or_version_that_the_runtime_lacks(shop, env):
    def runtime(name, version):
        source = f'extern "C" void {name}() {{}}'
        return shop.library(source=source, soname="libamdhip64.so.7", versions=f"{version} {{ global: {name}; }};")

    built_with = runtime("hipNew", "hip_7.2")
    files = {"lib/ext.so": shop.library(source='extern "C" void hipNew(); void f() { hipNew(); }', needs=[built_with])}
    assert audit(env(files | {"lib/libamdhip64.so.7": built_with})).findings == ()
    report = audit(env(files | {"lib/libamdhip64.so.7": runtime("hipOld", "hip_7.0")}))
    assert problems(report) == ["error missing-version", "error undefined-symbol"]


@pytest.mark.parametrize(
    ("needed", "expected"), [("GLIBC_2.35", ["error glibc-floor"]), ("GLIBC_2.28", []), ("GLIBC_2.4", [])]
)
def test_the_glibc_that_a_package_promises(shop, tmp_path, needed, expected):
    files = {"ext.so": needing(shop, "libc.so.6", needed)}
    assert problems(audit(wheel(tmp_path, files, platform="manylinux_2_28_x86_64"))) == expected
    assert problems(audit(conda(tmp_path, files, depends=["__glibc >=2.28,<3.0.a0"]))) == expected


def test_the_libstdcxx_that_is_there_or_promised(shop, env, tmp_path):
    files = in_site({"ext.so": needing(shop, "libstdc++.so.6", "GLIBCXX_3.4.31")})
    old, new = (versioned(shop, "libstdc++.so.6", "GLIBCXX_3.4.9", f"GLIBCXX_3.4.{last}") for last in (30, 31))
    report = audit(env(files | {"lib/libstdc++.so.6": old}))
    assert problems(report) == ["error libstdcxx-floor"]
    assert "ends at GLIBCXX_3.4.30" in said(report, "libstdcxx-floor")
    assert "libstdcxx>=13" in said(report, "libstdcxx-floor")
    assert audit(env(files | {"lib/libstdc++.so.6": new})).findings == ()
    assert problems(audit(conda(tmp_path, files, depends=["libstdcxx >=12"]))) == ["error libstdcxx-floor"]
    assert audit(conda(tmp_path, files, depends=["libstdcxx >=13"])).findings == ()
    assert problems(audit(wheel(tmp_path, files, platform="manylinux_2_28_x86_64"))) == ["warning libstdcxx-floor"]


def test_a_provider_with_one_unresolved_dependency(shop, env, tmp_path):
    name = "onnxruntime/capi/libonnxruntime_providers_rocm.so"
    files = {
        name: shop.fat("gfx942", needs=["libMIOpen.so.1"], runpath="$ORIGIN"),
        "onnxruntime/capi/libMIOpen.so.1": shop.library(
            soname="libMIOpen.so.1", needs=["libdb.so.5"], runpath="$ORIGIN"
        ),
    }
    broken = env(in_site(files))
    for report in (audit(broken), audit(broken / SITE / name), audit(wheel(tmp_path, files))):
        assert problems(report)[0] == "error provider-will-not-load"
        assert "libdb.so.5" in said(report, "provider-will-not-load")
    files["onnxruntime/capi/libdb.so.5"] = shop.library(soname="libdb.so.5")
    assert audit(env(in_site(files))).findings == audit(wheel(tmp_path, files)).findings == ()


def test_a_provider_whose_rocm_is_only_inside_pytorch(shop, env):
    def check(runpath):
        provider = shop.fat("gfx942", needs=["libMIOpen.so.1"], runpath=runpath)
        torch = {"torch/lib/libMIOpen.so.1": shop.library(soname="libMIOpen.so.1")}
        return problems(audit(env(in_site(torch | {"onnxruntime/libonnxruntime_providers_rocm.so": provider}))))

    assert (check("$ORIGIN"), check("$ORIGIN/../torch/lib")) == (["warning provider-will-not-load"], [])


def test_a_library_that_the_prefix_lacks(shop, env):
    files = {"lib/ext.so": shop.fat("gfx942", needs=["librocblas.so.5"])}
    assert problems(audit(env(files))) == ["warning missing-library"]  # a cluster's module may add ROCm
    files["lib/libamdhip64.so.7"] = shop.library(soname="libamdhip64.so.7")
    assert problems(audit(env(files))) == ["error missing-library"]
    assert audit(env(files | {"lib/librocblas.so.5": shop.library(soname="librocblas.so.5")})).findings == ()


@pytest.mark.parametrize(
    ("runpath", "left_over"),
    [
        ("/home/ci/work/build_env/lib", True),
        ("$ORIGIN:", True),
        ("build/lib", True),
        ("$ORIGIN/../torch/lib", False),
        ("/opt/rocm-7.2.4/lib:/usr/lib/x86_64-linux-gnu", False),
    ],
)
def test_run_paths_of_the_build_machine(shop, env, tmp_path, runpath, left_over):
    files = {"ext.so": shop.fat("gfx942", runpath=runpath)}
    for path in (wheel(tmp_path, files), env(in_site(files))):
        assert problems(audit(path)) == ["warning build-run-path"] * left_over
