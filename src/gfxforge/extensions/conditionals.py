"""The lines of a C++ file that a HIP compile can reach, as far as that can be told without its headers."""

import ast
import re
from collections.abc import Iterator

_DEFINED = {"USE_ROCM", "__HIP__", "__HIPCC__", "__HIP_PLATFORM_AMD__", "__AMDGCN__", "ROCM_VERSION", "HIP_VERSION"}
_UNDEFINED = {"__CUDA_ARCH__", "__NVCC__", "__NVPTX__", "__HIP_PLATFORM_NVIDIA__", "_WIN32", "_MSC_VER"}
_COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*', re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
# Assembly, and definitions of what old NVIDIA cards lack.
_FOR_NVIDIA_ALONE = re.compile(r"\basm\b|__device__")
_MAX_CONDITION = 500

# True, False, or None for a condition that may go either way.
Truth = bool | None


def reachable(text: str) -> str:
    """`text` with comments and unreachable lines blanked, so that line numbers hold."""
    return "\n".join(_reachable_lines(_without_comments(text).split("\n")))


def lost_without_cuda_arch(text: str) -> Iterator[int]:
    """The lines of each #if that tests __CUDA_ARCH__, guards statements, and leaves a HIP compile none."""
    # For each open #if: its line if it is such a one so far, and what it guards.
    stack: list[tuple[int | None, list[str]]] = []
    for number, line in enumerate(_without_comments(text).split("\n"), 1):
        directive = _DIRECTIVE.match(line)
        if directive and directive[1].startswith("if"):
            condition = {"ifdef": "defined ", "ifndef": "!defined "}.get(directive[1], "") + directive[2].strip()
            lost = "__CUDA_ARCH__" in condition and "ROCM" not in condition and evaluate(condition) is False
            stack.append((number if lost else None, []))
        elif directive and stack:
            start, guarded = stack.pop()
            if directive[1] != "endif":
                stack.append((None, []))
            elif start and ";" in (body := "".join(guarded)) and not _FOR_NVIDIA_ALONE.search(body):
                yield start
        elif stack:
            stack[-1][1].append(line)


def _without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == '"' else "\n" * match[0].count("\n"), text)


def _reachable_lines(lines: list[str]) -> Iterator[str]:
    # For each open #if: the conditions of its branches so far.
    stack: list[list[Truth]] = []
    for line in lines:
        directive = _DIRECTIVE.match(line)
        if not directive:
            yield line if all(branch[-1] is not False and True not in branch[:-1] for branch in stack) else ""
            continue
        word, rest = directive[1], directive[2].strip()
        if word.startswith("if"):
            stack.append([evaluate({"ifdef": "defined ", "ifndef": "!defined "}.get(word, "") + rest)])
        elif word == "endif":
            stack = stack[:-1]
        elif stack:
            stack[-1].append(True if word == "else" else evaluate(rest))
        yield ""


def evaluate(condition: str) -> Truth:
    python = re.sub(r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))", r"\1\2", condition[:_MAX_CONDITION])
    python = re.sub(r"!(?!=)", " not ", python.replace("&&", " and ").replace("||", " or "))
    try:
        return _truth(ast.parse(python.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _truth(node: ast.expr) -> Truth:
    match node:
        case ast.Constant(int(value)):
            return bool(value)
        case ast.Name(name):
            return True if name in _DEFINED else False if name in _UNDEFINED else None
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := _truth(operand)) is None else not inner
        case ast.BoolOp(operator, operands):
            decisive, values = isinstance(operator, ast.Or), [_truth(operand) for operand in operands]
            return decisive if decisive in values else None if None in values else not decisive
        case ast.Compare(ast.Name(name), [ast.Gt() | ast.GtE() | ast.Eq()], [ast.Constant(int(bound))]):
            # An undefined macro counts as 0.
            return False if name in _UNDEFINED and bound > 0 else None
    return None
