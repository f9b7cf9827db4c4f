"""Will its libraries be found, once each, and are they new enough?"""

import posixpath
import re
from collections.abc import Iterator

from gfxforge.audit.binary import Binary
from gfxforge.audit.libraries import CUDA_LIBRARY, ROCM_LIBRARY, RUNTIME, SYSTEM_LIBRARY, TORCH_LIBRARY
from gfxforge.audit.package import PackageMetadata, lower_bound, release
from gfxforge.audit.prefix import is_link_only
from gfxforge.audit.rules.claims import uses_rocm, uses_torch
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding, Severity

# The last GLIBCXX_3.4.N of a GCC's libstdc++, and of the oldest distribution with a glibc 2.N (auditwheel's policies).
_GLIBCXX_OF_GCC = {7: 24, 8: 25, 9: 28, 10: 28, 11: 29, 12: 30, 13: 32, 14: 33, 15: 34}
_GLIBCXX_OF_GLIBC = {12: 13, 17: 19, 24: 22, 27: 24, 28: 24, 31: 28, 34: 29, 35: 30, 39: 33}
_STANDARD_FOLDER = re.compile(r"/opt/(rocm|amdgpu)[^/]*(/|$)|(/usr(/local)?)?/lib(64)?(/[\w-]*-linux-gnu)?/?$")


def _is_provider(binary: Binary) -> bool:
    return binary.name.startswith("libonnxruntime_providers_")


def loadable(subject: Subject) -> list[Binary]:
    return [host for host in subject.hosts if subject.kind == "file" or not is_link_only(host.path)]


def _of_interest(subject: Subject) -> list[Binary]:
    """In a prefix, most libraries have nothing to do with the GPU, and their packager answers for them."""
    return [
        host
        for host in loadable(subject)
        if subject.kind != "prefix" or host.has_gpu_code or uses_rocm(host) or uses_torch(host) or _is_provider(host)
    ]


def _unmet(subject: Subject, binary: Binary, where: str | None = None) -> list[str]:
    """The libraries that `binary` would load and that are nowhere, or else that are `where`."""
    needs = subject.loader.closure(binary)
    return [name for _, name, found in needs if (found and found.where) == where and not SYSTEM_LIBRARY.match(name)]


def _of_the_stack(name: str) -> bool:
    return bool(ROCM_LIBRARY.match(name) or TORCH_LIBRARY.match(name))


def providers(subject: Subject) -> Iterator[Finding]:
    """ONNX Runtime lists a provider that it was built with, and quietly uses the CPU when that fails to load."""
    for binary in filter(_is_provider, subject.hosts):
        if lost := [name for name in _unmet(subject, binary) if subject.loader.on_disk or not _of_the_stack(name)]:
            yield Finding.error(
                "provider-will-not-load",
                f"{binary.path} needs {some(lost, 8)}, not found: ONNX Runtime will list the provider, "
                "fail to load it and use the CPU.",
                "Install those libraries, in the ROCm major version that the provider was built for.",
            )
        elif stray := [name for name in _unmet(subject, binary, "nearby") if not name.startswith("libonnxruntime")]:
            folder = posixpath.dirname(subject.shown(subject.loader.libraries[stray[0]][0]))
            yield Finding.warning(
                "provider-will-not-load",
                f"{binary.path} needs {some(stray, 8)}, which is on none of its search paths: "
                "ONNX Runtime will use the CPU unless something else has loaded that first.",
                f"Import torch before onnxruntime, or add {folder} to LD_LIBRARY_PATH.",
            )


def missing_libraries(subject: Subject) -> Iterator[Finding]:
    if not subject.prefix or not subject.prefix.is_environment:
        outside = {
            name for candidate in _of_interest(subject) for name in _unmet(subject, candidate) if _of_the_stack(name)
        }
        if outside and not subject.exact:
            message = f"it needs {some(sorted(outside), 12)} from its environment, which has not been checked."
            yield Finding.note("external-library", message, "Add --prefix DIR to check it against an environment.")
        return
    # The copy that auditwheel renames for one wheel serves no other.
    own_rocm = any(name.startswith("libamdhip64.so") for name in subject.loader.libraries)
    missing: dict[tuple[Severity, str], list[str]] = {}
    for binary in (holder for holder in _of_interest(subject) if not _is_provider(holder)):
        for name in _unmet(subject, binary):
            # With no ROCm of its own, an environment may count on one that a cluster's module adds later.
            may_come = not own_rocm and ROCM_LIBRARY.match(name) and not TORCH_LIBRARY.match(name)
            if name in binary.elf.needed and not CUDA_LIBRARY.match(name):
                severity: Severity = "error" if binary.has_gpu_code and not may_come else "warning"
                missing.setdefault((severity, name), []).append(binary.path)
    for (severity, name), paths in missing.items():
        message = f"{name} is not in the prefix or on this machine, and is needed by {some(paths)}."
        yield Finding("missing-library", severity, message, f"Install the package that holds {name}.")


def two_runtimes(subject: Subject) -> Iterator[Finding]:
    loader = subject.loader
    # A single file shares a process with what it loads; a package or a prefix, with anything in it.
    reachable = [(name, path) for name, paths in loader.libraries.items() for path in paths if subject.kind != "file"]
    for binary in _of_interest(subject):
        reachable += [(name, found.location) for _, name, found in loader.closure(binary) if found]
        for name in filter(RUNTIME.match, binary.elf.needed):
            # Imported before whatever loads the nearby copy, it gets the system's.
            first = next(
                (candidate for candidate in loader.candidates(binary, name) if candidate.where != "nearby"), None
            )
            reachable += [(name, first.location)] if first else []
    copies: dict[str, dict[object, str]] = {}
    for name, location in reachable:
        if match := RUNTIME.match(posixpath.basename(name)):
            copies.setdefault(match[1], {}).setdefault(loader.identity(location), subject.shown(location))
    for runtime, files in copies.items():
        if len(files) > 1:
            yield Finding.error(
                "two-runtimes",
                f"{len(files)} different {runtime} files can be loaded into one process: {some(files.values(), 6)}.",
                "Keep the one that PyTorch brings. Remove the other, or make it a symbolic link to that one.",
            )


def mixed_rocm(subject: Subject) -> Iterator[Finding]:
    users: dict[str, dict[str, str]] = {}
    for binary in _of_interest(subject):
        names = [(binary, binary.elf.soname or ""), *((by, name) for by, name, _ in subject.loader.closure(binary))]
        for user, name in names:
            if (match := re.fullmatch(r"(.+\.so)\.\d+", name)) and ROCM_LIBRARY.match(name):
                users.setdefault(match[1], {}).setdefault(name, subject.shown(user.path))
    for name, locations in subject.loader.libraries.items():
        if re.fullmatch(r"libamdhip64\.so\.\d+", name) and "libamdhip64.so" in users:
            users["libamdhip64.so"].setdefault(name, subject.shown(locations[0]))
    if mixed := [by_name for by_name in users.values() if len(by_name) > 1]:
        listed = some((f"{name} ({path})" for by_name in mixed for name, path in sorted(by_name.items())), 6)
        fix = "Install builds for one ROCm major version throughout."
        yield Finding.error("mixed-rocm", f"ROCm major versions are mixed: {listed}.", fix)


def newest_version(binary: Binary, family: str) -> tuple[tuple[int, ...], str]:
    names = (name for names in binary.elf.needed_versions.values() for name in names)
    return max(((release(name), name) for name in names if re.match(rf"{family}_\d", name)), default=((), ""))


def _promises(package: PackageMetadata) -> Iterator[tuple[str, tuple[int, ...], str, Severity]]:
    if package.glibc:
        yield "GLIBC", package.glibc, f"glibc {'.'.join(map(str, package.glibc))}", "error"
    gcc = lower_bound(package.depends.get("libstdcxx") or package.depends.get("libstdcxx-ng", ""))
    if gcc and gcc[0] in _GLIBCXX_OF_GCC:
        yield "GLIBCXX", (3, 4, _GLIBCXX_OF_GCC[gcc[0]]), f"libstdcxx {gcc[0]}", "error"
    elif package.kind == "wheel" and package.glibc and (last := _GLIBCXX_OF_GLIBC.get(package.glibc[1])):
        # In a conda environment, the wheel will meet a newer one.
        yield "GLIBCXX", (3, 4, last), f"manylinux_2_{package.glibc[1]} (GLIBCXX_3.4.{last})", "warning"


def broken_floors(subject: Subject) -> Iterator[Finding]:
    for package in subject.packages:
        binaries = [binary for binary in subject.binaries_of(package) if not is_link_only(binary.path)]
        for family, floor, promise, severity in _promises(package):
            needs = sorted(((*newest_version(binary, family), binary.path) for binary in binaries), reverse=True)
            if over := [(name, path) for version, name, path in needs if version[: len(floor)] > floor]:
                message = f"{package} promises to run on {promise}, and {over[0][0]} is needed by {over[0][1]}."
                fix = "Build it against an older sysroot and compiler, or raise the version that it states."
                if family == "GLIBC":
                    yield Finding("glibc-floor", severity, message, fix)
                else:
                    yield Finding("libstdcxx-floor", severity, message, fix)


def missing_versions(subject: Subject) -> Iterator[Finding]:
    loader = subject.loader
    lacking: dict[tuple[str, Severity], list[tuple[str, str]]] = {}
    for binary in loadable(subject):
        for library, versions in binary.elf.needed_versions.items():
            found = loader.find(binary, library)
            if not found or (found.where == "nearby" and library.startswith(("libc.", "libm.", "ld-"))):
                continue
            # The loader lets a library without any versions stand in for one with them.
            defined = loader.binary(found.location).elf.defined_versions
            # A lone file may be meant for another machine than this one.
            severity: Severity = "note" if found.where == "system" and subject.kind in ("file", "folder") else "error"
            for version in (version for version in versions if defined and version not in defined):
                lacking.setdefault((found.location, severity), []).append((version, binary.path))
    for (location, severity), needs in lacking.items():
        version, path = max(needs, key=lambda need: release(need[0]))
        family = version.rpartition("_")[0]
        offered = [name for name in loader.binary(location).elf.defined_versions if name.rpartition("_")[0] == family]
        end = f"ends at {max(offered, key=release)}" if offered else "lacks it"
        message = f"{path} needs {version}, and {subject.shown(location)} {end}."
        if "libstdc++" in location:
            enough = [f">={gcc}" for gcc, last in _GLIBCXX_OF_GCC.items() if (3, 4, last) >= release(version)]
            floor = enough[0] if enough and family == "GLIBCXX" else f">={max(_GLIBCXX_OF_GCC)}"
            yield Finding("libstdcxx-floor", severity, message, f"conda install -c conda-forge 'libstdcxx{floor}'")
        elif family == "GLIBC":
            yield Finding("glibc-floor", severity, message, "Use a build for an older glibc, or a newer system.")
        else:
            yield Finding("missing-version", severity, message, "Install the version that it was built against.")


def _is_left_over(entry: str, binary: Binary, subject: Subject) -> bool:
    if entry.startswith(("$ORIGIN", "${ORIGIN}")) or _STANDARD_FOLDER.match(entry):
        return False
    if subject.kind == "package":  # conda rewrites its own padded prefix as it installs
        return not (subject.packages[0].kind == "conda" and "_placehold" in entry)
    if subject.prefix and f"{posixpath.normpath(entry)}/".startswith(f"{subject.prefix.root}/"):
        return False
    return not (entry.startswith("/") and any(subject.loader.file(f"{entry}/{name}") for name in binary.elf.needed))


def build_paths(subject: Subject) -> Iterator[Finding]:
    left = [
        (entry or "an empty entry (the current directory)", binary.path)
        for binary in _of_interest(subject)
        for entry in binary.elf.search_path
        if _is_left_over(entry, binary, subject)
    ]
    if left:
        yield Finding(
            "build-run-path",
            "error" if subject.exact else "warning",
            f"the run path of {some(path for _, path in left)} has {some(entry for entry, _ in left)}, "
            "left from the build machine: any library there would be loaded.",
            "patchelf --set-rpath '$ORIGIN' FILE  # or other folders relative to $ORIGIN",
        )


RULES = (providers, missing_libraries, two_runtimes, mixed_rocm, broken_floors, missing_versions, build_paths)
