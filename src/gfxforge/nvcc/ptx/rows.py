"""The notation of the table of instructions.

A row is `Row(PATTERN, PARAMETERS, MEANING)`, such as `Row("shl T=b16|b32|b64", "=d:T a:T b:u32", "shift_left(a, b)")`.

The pattern is the opcode and its slots for modifiers. `sync` must be there, `ftz?` may be, `mode=lo|hi` is a choice,
and `mode=lo|hi?lo` has a default. Modifiers come in any order, but for the types, whose slots have capitals.

| parameter | is |
| --- | --- |
| `a:T`, `a:u32`, `a:T+` | an input of the slot's type, of a fixed one, or of twice the slot's width |
| `=d:T`, `=d:T/p` | the result; one that may be written `d|p`, with a predicate |
| `a:T~` | in a register that may be wider |
| `a:T*4`, `a:T*v` | a vector, of that length or of the number in a slot's value |
| `a:address` | in brackets |
| `a:T?0` | optional, with its default |

The meaning is a C++ expression over the inputs and the names in `gfxforge/ptx.h`. `{T}` is a type, `{ftz}` is true or
false, and `{mode}` is an enumerator such as `dot_lo`. `instructions.py` applies `.ftz`, `.sat` and `.relu` to floats,
and applies a meaning to each half where `T` is a pair.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

WIDTHS = {f"{kind}{width}": width for kind in "bus" for width in (8, 16, 32, 64)} | {
    "pred": 1, "b128": 128, "f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64,
    "f16x2": 32, "bf16x2": 32, "u16x2": 32, "s16x2": 32, "e4m3x2": 16, "e5m2x2": 16,
}  # fmt: skip
_PARAMETER = re.compile(r"(=?)(\w+):(\w+)(\+?)(~?)(?:\*(\w+))?(/p)?(?:\?(\w+))?")


@dataclass(frozen=True)
class Slot:
    name: str
    choices: tuple[str, ...]
    # None where the modifier is required.
    default: str | None

    @property
    def is_type(self) -> bool:
        return self.name[0].isupper() and self.name not in self.choices

    @property
    def is_flag(self) -> bool:
        return self.choices == (self.name,)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    is_result: bool
    may_be_wider: bool = False
    # 0 for a scalar.
    length: int = 0
    has_predicate: bool = False
    default: str | None = None


@dataclass(frozen=True)
class Row:
    pattern: str
    parameters: str
    meaning: str

    @property
    def opcode(self) -> str:
        return self.pattern.partition(" ")[0]

    @cached_property
    def slots(self) -> list[Slot]:
        slots = []
        for word in self.pattern.split()[1:]:
            word, optional, default = word.partition("?")
            name, _, choices = word.rpartition("=")
            slots.append(Slot(name or choices, tuple(choices.split("|")), default if optional else None))
        return slots

    def match(self, modifiers: Sequence[str]) -> "Form | None":
        given: dict[str, str] = {}
        for modifier in modifiers:
            free = [slot for slot in self.slots if slot.name not in given]
            next_type = next((slot for slot in free if slot.is_type), None)
            fitting = (slot for slot in free if modifier in slot.choices and (slot is next_type or not slot.is_type))
            if not (slot := next(fitting, None)):
                return None
            given[slot.name] = modifier
        if any(slot.default is None and slot.name not in given for slot in self.slots):
            return None
        return Form(self, given)


@dataclass(frozen=True)
class Form:
    """A row, with modifiers in its slots."""

    row: Row
    given: dict[str, str]

    @cached_property
    def values(self) -> dict[str, str]:
        return {slot.name: self.given.get(slot.name) or slot.default or "" for slot in self.row.slots}

    @cached_property
    def parameters(self) -> list[Parameter]:
        found = []
        for word in self.row.parameters.split():
            match = _PARAMETER.fullmatch(word)
            assert match, word
            result, name, kind, doubled, wider, length, predicate, default = match.groups()
            kind = self.values.get(kind, kind)
            kind = f"{kind[0]}{2 * WIDTHS[kind]}" if doubled else kind
            count = int(self.values.get(length, length).lstrip("vx")) if length else 0
            found.append(Parameter(name, kind, bool(result), bool(wider), count, bool(predicate), default))
        return found

    @property
    def is_pairwise(self) -> bool:
        return self.values.get("T", "").endswith("x2")

    @property
    def meaning(self) -> str:
        words = {}
        for slot in self.row.slots:
            value = self.values[slot.name]
            if slot.is_type:
                words[slot.name] = value.removesuffix("x2") if slot.name == "T" else value
            elif slot.is_flag:
                words[slot.name] = "true" if value else "false"
            elif re.fullmatch(r"[vx]\d", value):
                words[slot.name] = value[1]
            else:
                words[slot.name] = f"dot_{value.partition('::')[0] or 'none'}"
        return self.row.meaning.format_map(words)
