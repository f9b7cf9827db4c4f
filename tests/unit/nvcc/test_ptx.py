"""Reading `asm` statements. What the translations compute is compared with NVIDIA's in integration/nvcc/reference."""

import random
import re

import pytest

from gfxforge.nvcc import ptx
from gfxforge.nvcc.ptx import instructions
from gfxforge.nvcc.ptx.table import FAMILIES
from integration.nvcc.reference import rows

OPERANDS = ': "=r"(d) : "r"(a), "r"(b), "l"(p), "n"(N)'


def in_function(*statements):
    return "void f() {\n" + "\n".join(statements) + "\n}\n"


def failure(*statements):
    found = re.search(r'error\("([^"]*)"\)', ptx.rewrite(in_function(*statements)).text)
    return found and found[1]


@pytest.mark.parametrize(
    "code",
    [
        'asm volatile("" ::: "memory");',
        'asm volatile("pause");',
        'asm("mov %1, %0; add $1, %0" : "=r"(a) : "r"(b));',
        '__asm__ __volatile__("lock; xaddl %0, %1" : "+r"(a), "+m"(b));',
        'asm(".byte 0x0f, 0x01, 0xd0" : "=a"(low), "=d"(high) : "c"(0));',
        'asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(a) : "x"(b), "x"(c));',
        'asm("" : "+r,m"(value) : : "memory");',
        'asm("1: ld1b { z30.b }, p0/Z, [%0]\\n b.ne 1b" :: "r"(p));',
        'asm("vxor.vv v31, v31, v31\\n fadd.ps f2, f10, f1");',
        'asm("v_add_f32 %0, %1, %1" : "=v"(a) : "v"(b));',
        'extern int stat() __asm__("stat.v2");',
        'asm goto("jmp %l0" :::: out);',
        'puts("asm(\\"trap;\\")"); // asm("trap;");',
        '#pragma message asm("trap;")',
        'asm("trap;"',
    ],
)
def test_what_is_not_ptx_is_left_alone(code):
    assert ptx.rewrite(in_function(code)) == ptx.Rewritten(in_function(code), [])


def test_lines_stay_and_statements_are_placed_by_line_markers():
    text = """# 10 "caf\\303\\251.cu"
void f() { asm volatile(
  "{ .reg .pred p;\\n"
# 40 "café.cu"
  R"(start: setp.eq.u32 p, %0,
     0; })" :: "r"(a +
  b)); after();
#line 7 "other.cuh"
  __asm("membar.gl;");
}"""
    rewritten = ptx.rewrite(text)
    assert rewritten.statements == [("café.cu", 10, "setp.eq.u32"), ("other.cuh", 7, "membar.gl")]
    lines = rewritten.text.split("\n")
    assert [lines[index] for index in (2, 3, 4, 5, 6, 7)] == [
        *("", '# 40 "café.cu"', "", ""),
        *("; after();", '#line 7 "other.cuh"'),
    ]
    assert len(lines) == 10


def test_named_operands_and_escapes_read_like_plain_ones():
    named = 'asm("%{ L%=: add.u32\\t%[sum], %[x], %%laneid\\x3b %}" : [sum] "=r"(d) : [x] "r"(a));'
    plain = 'asm("{ L: add.u32 %0, %1, %laneid; }" : "=r"(d) : "r"(a));'
    assert ptx.rewrite(in_function(named)).text == ptx.rewrite(in_function(plain)).text
    assert failure(plain) is None


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("wgmma.fence.sync.aligned;", "unsupported: the PTX instruction wgmma.fence.sync.aligned"),
        ("tex.1d.v4.u32.s32 {%0,_,_,_}, [%3, {%1}];", "unsupported: the PTX instruction tex.1d.v4.u32.s32"),
        ("add.novel.u32 %0, %1, %2;", "unsupported: the PTX instruction add.novel.u32"),
        ("mov.u32 %0, %%clusterid.x;", "unsupported: the PTX name %clusterid.x"),
        (".shared .b32 cell;", "unsupported: the PTX directive .shared"),
        ("bra ELSEWHERE;", "unsupported: a PTX branch to ELSEWHERE"),
        ("exit;", "unsupported: the PTX instruction exit, anywhere but"),
        ("bar.arrive 1, 64; bar.sync 1;", "unsupported: the PTX instruction bar.sync with no count"),
        ("add.u32 %0, %1, %2", "invalid PTX: expected ';', and found the end"),
        ("add.u32 %0, %1;", "invalid PTX: add.u32: it cannot have 2 operands"),
        ("add.u32 %0, %1, %9;", "invalid PTX: add.u32: the statement has no operand %9"),
        ("add.u32 %0, %1, %3;", "invalid PTX: add.u32: %3 has 64 bits, and is used as .u32"),
        ("add.u32 %4, %1, %2;", "invalid PTX: add.u32: %4 cannot be written"),
        ("add.u32 %0, %1, %2 + 1;", "invalid PTX: add.u32: the register %2 is in a constant expression"),
        ("add.u32 %0, %1, 1.5;", "invalid PTX: add.u32: 1.5 is no .u32"),
        ("add.u32 %0, %1, 089;", "invalid PTX: add.u32: 089 is no"),
        ("ld.u32 %0, %3;", "invalid PTX: ld.u32: an address is not in brackets"),
        ("ld.v2.u32 {%0}, [%3];", "invalid PTX: ld.v2.u32: an operand has 1 elements, where there should be 2"),
        ("@%1 trap;", "invalid PTX: %1 has 32 bits, and is used as .pred"),
        ("A: A: trap;", "invalid PTX: the label A is there twice"),
    ],
)
def test_a_fault_is_named(template, message):
    assert message in failure(f'asm("{template}" {OPERANDS});')


def test_a_register_lasts_until_its_ptx_block_or_its_cpp_block_ends():
    declares, uses, closes = 'asm("{ .reg .pred p;");', 'asm("@p trap;");', 'asm("}");'
    assert failure(declares, "{", uses, "}", uses, closes) is None
    for statements in ((declares, closes, uses), ("{", declares, "}", uses), ("if (x)", declares, uses)):
        assert "unsupported: the PTX name p," in failure(*statements)


def test_only_kernels_clear_the_barriers_and_only_in_a_file_that_counts_at_one():
    kernels = "__attribute__((global)) void declared();\nstruct S { int x; };\n"
    kernels += "template <int n> __global__ void __launch_bounds__(n) k(S s = {}) { if (n) { f(); } }\n"
    lines = ptx.rewrite(kernels + in_function('asm("bar.sync 1, 64;");')).text.splitlines()
    assert [line.count("clear_barriers") for line in lines] == [0, 0, 1, 0, 0, 0]
    assert "= {}) { ::gfxforge::ptx::clear_barriers(); if" in lines[2]
    assert "clear_barriers" not in ptx.rewrite(kernels + in_function('asm("bar.sync 0;");')).text


SOUND = [
    "{ .reg .pred q ; setp.ne.b32 q , %1 , 0 ; @ q ld.global.u32 %0 , [ %3 + 4 * %4 ] ; }",
    "{ .reg .b16 t < 2 > ; mov.b32 { t0 , t1 } , %1 ; mov.b32 %0 , { t1 , t0 } ; }",
    "{ .reg .pred q ; AGAIN : shfl.sync.up.b32 %0 | q , %1 , 1 , 0 , - 1 ; @ ! q bra AGAIN ; }",
    "add.cc.u32 %0 , %1 , %2 ; lop3.b32 %0 , %0 , %1 , %%tid.x , ( 0xf0 & 0xcc ) ;",
    "fma.rn.f32 %0 , %1 , 0f3f800000 , - 1.5 ; cp.async.ca.shared.global [ %1 ] , [ %3 ] , 16 , %2 ;",
]
NOISE = [*"{}[](),;:@!|+-?<>.%_#'é", *("%7", "%[x]", ".reg", ".v4", "1e", "9" * 5000, "(" * 200, "\\0", '\\"', "/*")]


def damaged(generator):
    words = generator.choice(SOUND).split()
    for _ in range(generator.randint(1, 3)):
        place, other = generator.randrange(len(words)), generator.choice([*NOISE, *words])
        word = words[place]
        cut = generator.randrange(len(word) + 1)
        words[place : place + 1] = generator.choice([[], [other], [other, word], [word[:cut] + other + word[cut:]]])
    return " ".join(words)


def test_damaged_ptx_is_an_error_or_has_every_instruction_translated(monkeypatch):
    translate, translated = instructions.translate, []
    monkeypatch.setattr(instructions, "translate", lambda *given: translated.append(given[0]) or translate(*given))
    assert [failure(f'asm("{sound}" {OPERANDS});') for sound in SOUND] == [None] * len(SOUND)
    generator, errors = random.Random(24), 0
    for _ in range(2000):
        template = damaged(generator)
        translated.clear()
        text = in_function(f'asm("{template}" {OPERANDS});')
        rewritten = ptx.rewrite(text)
        assert rewritten.text.count("\n") == text.count("\n"), template
        # A statement that is left is the assembler's to refuse, unless it begins with what that takes for a comment.
        assert rewritten.statements or not template.startswith((";", "#")), template
        if "error(" in rewritten.text:
            errors += 1
        elif rewritten.statements:
            assert len(translated) == len(re.findall(r"(?<![%\w.])[a-z]\w+\.[a-z]", template)), template
    assert 1700 < errors < 2000


def test_every_row_of_the_table_is_in_a_reference_program(monkeypatch):
    translate, used = instructions.translate, set()

    def noting(*given):
        row, code = translate(*given)
        used.add(row)
        return row, code

    monkeypatch.setattr(instructions, "translate", noting)
    for program in rows.programs():
        if program.name.removeprefix("ptx_") in FAMILIES:
            assert not re.search(r'error\(|\basm volatile\("', ptx.rewrite(program.source).text)
    assert [row for family in FAMILIES.values() for row in family if row not in used] == []
