"""One `asm` statement as a C++ statement."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from . import instructions, syntax
from .errors import Invalid, Unsupported, Untranslatable
from .operands import Operands, Register, qualified
from .rows import WIDTHS, Parameter
from .statements import Statement
from .syntax import Address, Brace, Declaration, Expression, Instruction, Item, Label
from .table.threads import COUNTED_BARRIER

_CONSTRAINTS = {"h": 16, "r": 32, "f": 32, "l": 64, "d": 64, "q": 128, "n": 0}
_OPCODES = frozenset({*instructions.ROWS, "bra", "exit"})
# The name of an instruction, with an operand's text spliced into it.
_SPLICED = re.compile(r"(?<![\w.%$])([a-z]\w*)((?:[.\w]|::|%\d+)*%\d+(?:[.\w]|::)*)")
_MOST_SPLICES = 3


@dataclass
class Unit:
    """What the statements of a file share."""

    # PTX's open blocks, each with its registers, and for each of those the depth of the C++ block that declares it.
    blocks: list[dict[str, tuple[Register, int]]] = field(default_factory=lambda: [{}])
    serials: Iterator[int] = field(default_factory=itertools.count)
    counts_at_barriers: bool = False
    arrives_at_barriers: bool = False

    def leave(self, depth: int) -> None:
        """Ends a C++ block, and with it the variables that stand for registers."""
        self.blocks = [{name: held for name, held in block.items() if held[1] < depth} for block in self.blocks]


@dataclass(frozen=True)
class Place:
    depth: int
    is_in_kernel: bool
    # False after `if (...)` or `else`, where one statement cannot become two.
    can_declare: bool


def _failure(message: str) -> str:
    """clang reports the call only if it is left in the machine code."""
    text = re.sub(r"[^ -~]|[\"\\]", "?", message)[:400]
    attributes = f'__attribute__((device, noinline, error("{text}")))'
    return f'{{ struct __ptx {{ {attributes} static void fails() {{ __asm__(""); }} }}; __ptx::fails(); }} '


class _Body:
    """The instructions of one statement."""

    def __init__(self, unit: Unit, place: Place, given: dict[str, Register]) -> None:
        self.unit, self.place, self.given = unit, place, given
        self.blocks = [dict(block) for block in unit.blocks]
        self.declared: list[Register] = []
        self.labels: dict[tuple[tuple[int, ...], str], str] = {}
        self.operands = Operands(self.find)
        self.touches_memory = False

    def find(self, name: str) -> Register | None:
        return self.given.get(name) or next((block[name][0] for block in self.blocks[::-1] if name in block), None)

    def declare(self, declaration: Declaration) -> None:
        if declaration.type not in WIDTHS:
            raise Unsupported(f"a PTX register of the type .{declaration.type}")
        for suffix in (".x", ".y", ".z", ".w")[: declaration.length] or ("",):
            register = Register(f"__ptx_register{next(self.unit.serials)}", WIDTHS[declaration.type])
            self.blocks[-1][declaration.name + suffix] = (register, self.place.depth)
            self.declared.append(register)

    def branch(self, instruction: Instruction, path: tuple[int, ...]) -> str:
        match instruction:
            case Instruction(modifiers=() | ("uni",), arguments=(Expression((name,)),)):
                for length in range(len(path), -1, -1):
                    if label := self.labels.get((path[:length], name)):
                        return f"goto {label}; "
                raise Unsupported(f"a PTX branch to {name}, which is no label of the same asm statement")
        raise Invalid("bra takes one label")

    def exit(self, instruction: Instruction) -> str:
        if instruction.modifiers or instruction.arguments:
            raise Invalid("exit takes nothing")
        # The card's own instruction would end all of the wavefront's lanes.
        fault = Unsupported("the PTX instruction exit, anywhere but in the body of a kernel itself")
        if not self.place.is_in_kernel:
            raise fault
        return f'if constexpr ({qualified("is_text")}(__func__, "operator()")) {_failure(fault.message)} else return; '

    def instruction(self, instruction: Instruction, path: tuple[int, ...]) -> str:
        if instruction.opcode == "bra":
            code = self.branch(instruction, path)
        elif instruction.opcode == "exit":
            code = self.exit(instruction)
        else:
            row, code = instructions.translate(instruction, self.operands)
            self.unit.counts_at_barriers |= row in COUNTED_BARRIER
            has_name = instruction.arguments != (Expression(("0",)),)
            if row.meaning == "sync_block()" and has_name and self.unit.arrives_at_barriers:
                raise Unsupported(f"the PTX instruction {instruction.name} with no count, in a file with bar.arrive")
            self.touches_memory |= any(isinstance(argument, Address) for argument in instruction.arguments)
        guard = instruction.guard and self.operands.read(instruction.guard, Parameter("p", "pred", is_result=False))
        return f"if ({guard}) {{ {code}}} " if guard else f"{{ {code}}} "

    def code(self, items: list[Item]) -> str:
        # For each item, the braces that are open round it. A label is seen from all of its own block.
        paths: list[tuple[int, ...]] = [()]
        for index, item in enumerate(items):
            path = paths[-1]
            paths.append(((*path, index) if item.opens else path[:-1]) if isinstance(item, Brace) else path)
            if isinstance(item, Label):
                if (path, item.name) in self.labels:
                    raise Invalid(f"the label {item.name} is there twice")
                self.labels[path, item.name] = f"__ptx_label{index}"
        code = ""
        for item, path in zip(items, paths, strict=False):
            if isinstance(item, Brace):
                self.blocks = [*self.blocks, {}] if item.opens else self.blocks[:-1] or [{}]
            elif isinstance(item, Declaration):
                self.declare(item)
            elif isinstance(item, Label):
                code += f"{self.labels[path, item.name]}: __attribute__((unused)); "
            else:
                code += self.instruction(item, path)
        return code


class _Translation:
    def __init__(self, statement: Statement, expressions: list[str], unit: Unit, place: Place) -> None:
        self.statement, self.expressions, self.unit, self.place = statement, expressions, unit, place
        self.given: dict[str, Register] = {}
        # The registers that later statements can name.
        self.lasting = ""

    def template(self) -> str:
        numbers = {operand.name: number for number, operand in enumerate(self.statement.operands)}

        def plain(match: re.Match[str]) -> str:
            if match[1] and match[1] not in numbers:
                raise Invalid(f"the statement has no operand named {match[1]}")
            # Labels are local to the statement, so %= need not differ.
            return f"%{numbers[match[1]]}" if match[1] else {"%%": "%", "%=": "_0"}.get(match[0], match[0][1])

        return re.sub(r"%\[(\w+)\]|%[%={}|]", plain, self.statement.template)

    def bind(self, spliced: set[int]) -> tuple[str, str]:
        """What comes before the instructions and after them. Each expression is evaluated once."""
        before, after, outputs = "", "", len(self.statement.outputs)
        for number, (operand, expression) in enumerate(zip(self.statement.operands, self.expressions, strict=True)):
            letter, variable = operand.letter, f"__ptx_{number}"
            if number in spliced:
                before += f"constexpr auto {variable} = ({expression}); "
                if letter == "C":
                    continue
            if letter not in _CONSTRAINTS or (letter == "n" and number < outputs):
                raise Unsupported(f"the constraint '{operand.constraint}' in PTX")
            if (number < outputs) != operand.constraint.startswith(("=", "+")):
                raise Invalid("the constraint of an output, and of no input, begins with = or +")
            register = self.given[f"%{number}"] = Register(variable, _CONSTRAINTS[letter], is_writable=letter != "n")
            read = f"{qualified('from_variable')}<{register.type if register.width else qualified('s64')}>"
            if number < outputs:
                value = f"{read}(__ptx_to{number})" if operand.constraint[0] == "+" else "0"
                before += f"auto &__ptx_to{number} = ({expression}); {register.type} {variable} = {value}; "
                after += f"{qualified('to_variable')}(__ptx_to{number}, {variable}); "
            elif number not in spliced:
                before += f"[[maybe_unused]] auto {variable} = {read}(({expression})); "
        return before, after

    def block(self, template: str) -> str:
        body = _Body(self.unit, self.place, self.given)
        code = body.code(syntax.parse(template, _OPCODES))
        in_scope = {register for block in body.blocks for register, _ in block.values()}
        # Where nothing can be declared, a later statement that names the register fails.
        lasting = [register for register in body.declared if register in in_scope and self.place.can_declare]
        unseen = set(body.declared) - set(lasting)
        self.unit.blocks = [{name: held for name, held in one.items() if held[0] not in unseen} for one in body.blocks]
        self.lasting += "".join(f"[[maybe_unused]] {register.type} {register.variable}; " for register in lasting)
        labels = "".join(f"__label__ {label}; " for label in body.labels.values())
        own = "".join(f"[[maybe_unused]] {one.type} {one.variable} = 0; " for one in body.declared if one in unseen)
        is_ordered = self.statement.clobbers_memory or (self.statement.is_volatile and body.touches_memory)
        fence = f"{qualified('keep_order')}(); " * is_ordered
        return f"{{ {labels}{own}{fence}{code}{fence}}} "

    def splices(self, template: str) -> dict[int, list[str]]:
        """For each operand that is a part of an instruction's name, the texts that could make a name in the table."""
        found: dict[int, list[str]] = {}
        letters = {str(number): operand.letter for number, operand in enumerate(self.statement.operands)}
        for opcode, rest in _SPLICED.findall(template):
            rows = instructions.ROWS.get(opcode, ())
            words = sorted({choice for row in rows for slot in row.slots for choice in slot.choices})
            for dot, number in re.findall(r"(\.?)%(\d+)", rest):
                if letters.get(number) == "C":
                    found[int(number)] = words if dot else ["", *(f".{word}" for word in words)]
                elif letters.get(number) == "n" and rows:
                    found[int(number)] = sorted({str(int(digits)) for digits in re.findall(r"\d+", " ".join(words))})
        if len(found) > _MOST_SPLICES:
            raise Unsupported(f"more than {_MOST_SPLICES} operands in the names of PTX instructions")
        return found

    def choice(self, template: str, splices: dict[int, list[str]]) -> str:
        """Only the C++ compiler knows those operands, so it chooses among the translations."""
        code = ""
        for texts in itertools.product(*splices.values()):
            chosen, tests = template, []
            for number, text in zip(splices, texts, strict=True):
                chosen = re.sub(rf"%{number}(?!\d)", text, chosen)
                is_number = self.statement.operands[number].letter == "n"
                test = f"__ptx_{number} == {text}" if is_number else f'{qualified("is_text")}(__ptx_{number}, "{text}")'
                tests.append(test)
            try:
                code += f"if constexpr ({' && '.join(tests)}) {self.block(chosen)}else "
            except Untranslatable:
                continue
        name = syntax.first_instruction(template)
        return code + _failure(Unsupported(f"the PTX instruction {name}, with this operand in its name").message)

    def code(self) -> str:
        template = self.template()
        splices = self.splices(template)
        before, after = self.bind(set(splices))
        if splices:
            self.place = replace(self.place, can_declare=False)
        body = self.choice(template, splices) if splices else self.block(template)
        return f"{self.lasting}do {{ {before}{body}{after}}} while (0)"


def translate(statement: Statement, expressions: list[str], unit: Unit, place: Place) -> str:
    """One line, which lacks only its semicolon."""
    try:
        return _Translation(statement, expressions, unit, place).code()
    except Untranslatable as fault:
        # The operands stay in use, and the outputs count as set, so that the compiler has no warning to give.
        kept = "".join(f"{qualified('mention')}(({expression})); " for expression in expressions)
        return f"do {{ {_failure(fault.message)}{kept}}} while (0)"
