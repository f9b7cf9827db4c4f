"""The lines of a C++ file that a HIP compile can reach, as far as that can be told without its headers."""

import ast
import re
from collections.abc import Iterator

_DEFINED = {"USE_ROCM", "__HIP__", "__HIPCC__", "__HIP_PLATFORM_AMD__", "__AMDGCN__", "ROCM_VERSION", "HIP_VERSION"}
_UNDEFINED = {"__CUDA_ARCH__", "__NVCC__", "__NVPTX__", "__HIP_PLATFORM_NVIDIA__", "_WIN32", "_MSC_VER"}
_COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*', re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
_MAX_CONDITION = 500

# True, False, or None for a condition that may go either way.
Truth = bool | None


def reachable(text: str) -> str:
    """`text` with comments and unreachable lines blanked, so that line numbers hold."""
    text = _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == '"' else "\n" * match[0].count("\n"), text)
    return "\n".join(_reachable_lines(text.split("\n")))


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
