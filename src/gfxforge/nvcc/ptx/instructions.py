"""One instruction: its row of the table, and the C++ for it."""

from collections import defaultdict

from .errors import Invalid, Unsupported
from .operands import Operands, qualified
from .rows import Form, Parameter, Row
from .syntax import Instruction
from .table import FAMILIES

ROWS: dict[str, list[Row]] = defaultdict(list)
for _rows in FAMILIES.values():
    for _row in _rows:
        ROWS[_row.opcode].append(_row)


def _flushes(form: Form, parameter: Parameter) -> bool:
    """In a conversion `.ftz` is for the f32 side alone, and NVIDIA's cards ignore it in one to f16."""
    if not form.values.get("ftz"):
        return False
    if form.row.opcode == "cvt":
        return parameter.type == "f32" and form.values["D"] != "f16"
    return parameter.type in ("f16", "f32", "f64", "bf16", "f16x2", "bf16x2")


def _result(form: Form, result: Parameter, inputs: list[str]) -> str:
    code = form.meaning
    if form.is_pairwise:
        parameters = ", ".join(f"{form.values['T'].removesuffix('x2')} {name}" for name in inputs)
        code = f"pairwise([]({parameters}) {{ return {code}; }}, {', '.join(inputs)})"
    if not result.length and not result.has_predicate:
        code = f"{result.type}({code})"
    if _flushes(form, result):
        code = f"flushed({code})"
    if form.values.get("sat") and result.type[0] == "f":
        code = f"saturated({code})"
    return f"rectified({code})" if form.values.get("relu") else code


def _call(form: Form, instruction: Instruction, operands: Operands) -> str:
    parameters, arguments = form.parameters, instruction.arguments
    if not sum(parameter.default is None for parameter in parameters) <= len(arguments) <= len(parameters):
        raise Invalid(f"it cannot have {len(arguments)} operands")
    inputs = [parameter.name for parameter in parameters if not parameter.is_result]
    code = ""
    for index, parameter in enumerate(parameters):
        if parameter.is_result:
            continue
        if index < len(arguments):
            value = operands.read(arguments[index], parameter)
        else:
            value = qualified(f"{parameter.type}({parameter.default})", inputs)
        value = f"{qualified('flushed')}({value})" if _flushes(form, parameter) else value
        code += f"[[maybe_unused]] const auto __ptx_{parameter.name} = {value}; "
    if not parameters or not parameters[0].is_result:
        return f"{code}{qualified(form.meaning, inputs)}; "
    result = qualified(_result(form, parameters[0], inputs), inputs)
    writes = operands.write(arguments[0], parameters[0], "__ptx_result")
    return f"{code}[[maybe_unused]] const auto __ptx_result = {result}; {writes}"


def translate(instruction: Instruction, operands: Operands) -> tuple[Row, str]:
    faults = []
    for row in ROWS.get(instruction.opcode, ()):
        if form := row.match(instruction.modifiers):
            try:
                return row, _call(form, instruction, operands)
            except Invalid as fault:
                faults.append(fault)
    if not faults:
        raise Unsupported(f"the PTX instruction {instruction.name}")
    # PTX has forms of these, with other operands, that the table lacks.
    if instruction.opcode in ("bar", "barrier", "min", "max") or instruction.opcode.startswith("v"):
        raise Unsupported(f"the PTX instruction {instruction.name} with these operands ({faults[0]})")
    raise Invalid(f"{instruction.name}: {faults[0]}")
