"""What `conda list --export` prints. People save it as requirements.txt, though pip cannot read it."""

import re

from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter
from gfxforge.filter.requirements import logical_lines

HEADER = re.compile(r"^# (\$ conda create --name|platform: [\w-]+\s*$)", re.MULTILINE)


def filter_conda_list(text: Text, entry_filter: EntryFilter) -> str:
    for start, end, line in logical_lines(text):
        if from_pypi := re.fullmatch(r"([^=]+)=([^=]+)=pypi_0", line):
            new = entry_filter.pypi(f"{from_pypi[1]}=={from_pypi[2]}", text.origin(start))
            new = new and f"{new.replace('==', '=')}{'' if '==' in new else '=*'}=pypi_0"
        else:
            new = entry_filter.conda(line, text.origin(start))
        if new is None:
            text.remove_lines(start, end)
        elif new != line:
            text.replace(start, end, new)
    return text.result()
