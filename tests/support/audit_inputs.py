"""Tiny real libraries, and the packages, kernel packs and prefixes that hold them."""

import bz2
import functools
import io
import itertools
import json
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import msgpack
import zstandard

from support.commands import run

SITE = "lib/python3.12/site-packages"

# What a launch needs of HIP's headers, which take a second to parse.
PRELUDE = """
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""


def kernels(*names):
    return "\n".join(f"__global__ void {name}(float* x) {{ x[0] = 1; }}" for name in names)


class Workshop:
    """Compiles with the toolkit's clang, each thing once."""

    def __init__(self, prefix, folder):
        self.bin, self.folder, self.count = prefix / "bin", folder, itertools.count()
        self._clang = functools.cache(self._clang)

    def _clang(self, source, *flags):
        output = self.folder / str(next(self.count))
        run(self.bin / "clang++", "--no-default-config", *flags, self._saved(source.encode()), "-o", output)
        return output

    def _hip(self, source, targets, *flags):
        offload = [f"--offload-arch={target}" for target in targets]
        common = ("-x", "hip", "-nogpuinc", "-nogpulib", "-nostdinc", "-O1", "-fPIC")
        return self._clang(PRELUDE + source, *common, *offload, *flags, "-c")

    def unit(self, source, *targets, flags=()):
        """An object file with a fat binary."""
        return self._hip(source, targets, *flags)

    def bundle(self, source, *targets, flags=()):
        return self._hip(source, targets, "--offload-device-only", *flags).read_bytes()

    def code_object(self, source, target, flags=()):
        return self.bundle(source, target, flags=("--no-gpu-bundle-output", *flags))

    def library(self, *units, source="", soname=None, needs=(), runpath=None, versions=None, rpath=None, link=()):
        """The bytes of a shared library. `needs` are other libraries' bytes, or names to make up libraries for."""
        flags = ["-shared", "-nostdlib", "-nostdinc", "-fPIC", "-fuse-ld=lld", "-Wl,--no-as-needed"]
        flags += [f"-Wl,-soname,{soname}"] if soname else []
        flags += [f"-Wl,-rpath,{runpath}"] if runpath else []
        flags += [f"-Wl,--disable-new-dtags,-rpath,{rpath}"] if rpath else []
        flags += [f"-Wl,{flag}" for flag in link]
        flags += [f"-Wl,--version-script,{self._saved(versions.encode())}"] if versions else []
        needed = [self._saved(self.library(soname=need) if isinstance(need, str) else need) for need in needs]
        inputs = (f"-Wl,{path}" for path in (*units, *needed))
        return self._clang(source, *flags, *inputs, "-x", "c++").read_bytes()

    def fat(self, *targets, **options):
        return self.library(self.unit(kernels("scale", "shift"), *targets), **options)

    def with_sections(self, sections, **options):
        arrays = (
            f'__attribute__((used, section("{name}"))) unsigned char s{n}[] = {{{",".join(map(str, data))}}};'
            for n, (name, data) in enumerate(sections.items())
        )
        return self.library(source="\n".join(arrays), **options)

    def packed(self, name, search_path, units=1, **options):
        """A library as AMD's splitter leaves it: a blank fat binary, and a pointer to its kernel packs."""
        marker = msgpack.packb({"kpack_search_paths": [search_path], "kernel_name": name})
        wrappers = b"".join(struct.pack("<4sI8xI4x", b"HIPK", 1, index) for index in range(units))
        sections = {".hip_fatbin": bytes(64), ".rocm_kpack_ref": marker, ".hipFatBinSegment": wrappers}
        return self.with_sections(sections, **options)

    def _saved(self, data):
        return put(self.folder / f"input{zlib.crc32(data)}", data)


def put(path, data):
    """Writes bytes or text, or makes a symbolic link to a Path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(data, Path):
        path.symlink_to(data)
    else:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def tree(root, files):
    for name, data in files.items():
        put(root / name, data)
    return root


def prefix(root, files, packages=()):
    """`packages` are `name-version-build`."""
    (root / SITE).mkdir(parents=True)
    (root / "conda-meta").mkdir()
    return tree(root, {f"conda-meta/{package}.json": "{}" for package in packages} | files)


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, Path):
                entry.type, entry.linkname, data = tarfile.SYMTYPE, str(data), b""
            content = data.encode() if isinstance(data, str) else data
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return path


def conda(folder, files, name="ext", version="1.0", build="0", depends=(), suffix=".conda"):
    stem = f"{name}-{version}-{build}"
    info = {"info/index.json": json.dumps({"name": name, "version": version, "build": build, "depends": list(depends)})}
    if suffix == ".tar.bz2":
        return put(folder / f"{stem}{suffix}", bz2.compress(tar(files | info)))
    parts = {f"{part}-{stem}.tar.zst": zstandard.compress(tar(data)) for part, data in (("pkg", files), ("info", info))}
    return zipped(folder / f"{stem}{suffix}", parts, zipfile.ZIP_STORED)


def dist_info(name, version="1.0", requires=(), files=()):
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    metadata = f"Name: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {requirement}\n" for requirement in requires
    )
    record = "".join(f"{entry},,\n" for entry in (*files, f"{folder}/METADATA"))
    return {f"{folder}/METADATA": metadata, f"{folder}/RECORD": record}


def in_site(files):
    return {f"{SITE}/{name}": data for name, data in files.items()}


def wheel(folder, files, name="ext", version="1.0", platform="linux_x86_64", requires=()):
    path = folder / f"{name.replace('-', '_')}-{version}-cp312-cp312-{platform}.whl"
    return zipped(path, files | dist_info(name, version, requires, files))


def plain_bundle(entries):
    offset = 32 + sum(24 + len(label) for label in entries)
    table = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries))
    for label, code in entries.items():
        table += struct.pack("<QQQ", offset, len(code), len(label)) + label.encode()
        offset += len(code)
    return table + b"".join(entries.values())


def compressed_bundle(plain, version, method, size=None):
    """Today's clang writes neither version 1 nor zlib, and older builds have them."""
    body = zlib.compress(plain) if method == 0 else zstandard.compress(plain)
    size = len(plain) if size is None else size
    sizes = {1: ("<I", size), 2: ("<II", 24 + len(body), size), 3: ("<QQ", 32 + len(body), size)}[version]
    return b"CCOB" + struct.pack("<HH", version, method) + struct.pack(*sizes) + bytes(8) + body


def kernel_pack(target, code_objects, compress=True):
    """`code_objects` are by key, such as `lib/libfoo.so#0`."""
    blobs = list(code_objects.values())
    contents = {
        "gfx_arches": [target],
        "compression_scheme": "zstd-per-kernel" if compress else "none",
        "toc": {
            key: {target: {"type": "hsaco", "ordinal": ordinal, "original_size": len(code)}}
            for ordinal, (key, code) in enumerate(code_objects.items())
        },
    }
    if compress:
        frames = (struct.pack("<I", len(frame)) + frame for frame in map(zstandard.compress, blobs))
        body = struct.pack("<I", len(blobs)) + b"".join(frames)
        contents |= {"zstd_offset": 64, "zstd_size": len(body)}
    else:
        body, starts = b"".join(blobs), itertools.accumulate(map(len, blobs), initial=64)
        contents["blobs"] = [{"offset": at, "size": len(blob)} for at, blob in zip(starts, blobs, strict=False)]
    return (b"KPAK" + struct.pack("<IQ", 1, 64 + len(body))).ljust(64, b"\0") + body + msgpack.packb(contents)


def problems(result):
    """The errors and warnings, as `severity code`."""
    return [f"{finding.severity} {finding.code}" for finding in result.findings if finding.severity != "note"]


def said(result, code):
    return "\n".join(f"{finding.message}\n{finding.fix}" for finding in result.findings if finding.code == code)
