"""C++ names as people write them, by the C++ runtime's own demangler.

That runs in a child process with limits: it is native code, and a name of 300 bytes can expand to terabytes.
"""

import re
import sys
from collections.abc import Sequence

from gfxforge.core import process

MAX_LENGTH = 4096

_CHILD = f"""
import ctypes, resource, sys
for limit, value in (resource.RLIMIT_AS, 2**27), (resource.RLIMIT_CPU, 1), (resource.RLIMIT_CORE, 0):
    resource.setrlimit(limit, (value, value))
demangle = ctypes.CDLL("libstdc++.so.6").__cxa_demangle
demangle.restype = ctypes.c_void_p
for line in sys.stdin.buffer:
    text = demangle(line.strip(), None, None, None)
    print(ctypes.string_at(text)[:{MAX_LENGTH}].decode() if text else "", flush=True)
    ctypes.CDLL(None).free(ctypes.c_void_p(text))
"""
_MANGLED = re.compile(r"_Z[\w.$]+", re.ASCII)
_BATCH = 2000


def demangle(names: Sequence[str]) -> list[str]:
    mangled = [name for name in dict.fromkeys(names) if _MANGLED.fullmatch(name)]
    plain: dict[str, str] = {}
    for start in range(0, len(mangled), _BATCH):
        batch = mangled[start : start + _BATCH]
        result = process.run([sys.executable, "-I", "-S", "-c", _CHILD], stdin="\n".join(batch) + "\n")
        plain.update(zip(batch, result.stdout.splitlines(), strict=False))
    # The demangler also turns down any name over a kilobyte, as rocPRIM's kernels often are.
    return [plain.get(name) or (f"{outer}(...)" if (outer := qualified_name(name)) else name) for name in names]


def qualified_name(mangled: str) -> str:
    """`c10::Error::what`, without template arguments or parameters. It is empty if `mangled` is not C++."""
    start = re.match(r"_Z(N[KVRO]*)?L?", mangled)
    parts: list[str] = []
    position = start.end() if start else 0
    while start and (length := re.match(r"L?(\d{1,4})", mangled[position : position + 5])):
        position += length.end()
        parts.append(mangled[position : position + int(length[1])])
        position += int(length[1])
        if not start[1]:
            break
    return "::".join(parts)
