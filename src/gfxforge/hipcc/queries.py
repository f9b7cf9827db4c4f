"""What build systems ask of ROCm before they compile anything of the project's."""

from .toolkit import Toolkit, default_architectures


def hipconfig(argv: list[str]) -> None:
    toolkit = Toolkit.installed()
    answers = {
        ("--version", "-v"): toolkit.hip_version,
        ("--platform", "-P"): "amd",
        ("--compiler", "-c"): "clang",
        ("--runtime", "-r"): "rocclr",
        ("--path", "-p", "--rocmpath", "-R"): toolkit.rocm_home,
        ("--hipclangpath", "-l"): toolkit.rocm_home / "bin",
        ("--cpp_config", "-C"): f"-D__HIP_PLATFORM_AMD__=1 -I{toolkit.rocm_home / 'include'}",
    }
    for options, answer in answers.items():
        if set(options) & set(argv) or not argv:
            print(answer)


def agents(_: list[str]) -> None:
    print("\n".join(default_architectures()))
