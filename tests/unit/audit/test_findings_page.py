"""docs/reference/findings.md has one line for each code, and no other."""

import ast
import re

from support.commands import ROOT


def codes_in(*packages):
    for path in (path for package in packages for path in (ROOT / "src/gfxforge" / package).rglob("*.py")):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call) and re.fullmatch(r"Finding(\.\w+)?", ast.unparse(call.func)):
                assert isinstance(call.args[0], ast.Constant), f"{path}:{call.lineno}: write the code out"
                yield call.args[0].value


def test_the_page_lists_exactly_the_codes_of_the_source():
    sections = dict(
        re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", (ROOT / "docs/reference/findings.md").read_text(), re.M | re.S)
    )
    listed = {name: re.findall(r"^\| `([\w-]+)` \|", text, re.M) for name, text in sections.items()}
    assert listed["audit"] == sorted(set(codes_in("audit")))
    assert listed["doctor"] == sorted(set(codes_in("node")))
