"""Container recipes. They unpack the tar that `pack` writes, so a build needs no channel, no login and no root."""

from pathlib import Path

import jinja2

from gfxforge.install.own_channel import OwnChannel
from gfxforge.install.pack import require_python
from gfxforge.install.selection import Selection
from gfxforge.install.staging import MARKER
from gfxforge.pins.variants import EVERYWHERE

PREFIX = "/opt/env"
BASE_IMAGE = "ubuntu:24.04"


def apptainer(selection: Selection, _: OwnChannel) -> str:
    return _render("apptainer.def.jinja", selection)


def dockerfile(selection: Selection, _: OwnChannel) -> str:
    return _render("Dockerfile.jinja", selection)


def _render(template: str, selection: Selection) -> str:
    # Apptainer's own build arguments are written {{ so }}.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    variant = selection.variant
    options = (
        "" if variant == EVERYWHERE else f" --gfx {variant.gfx} --stack {variant.stack} --runtime {variant.runtime}"
    )
    return templates.get_template(template).render(
        selection=selection,
        archive=f"{selection.lock.env}.tar",
        pack=f"gfxforge pack {selection.lock.env}{options} --output {selection.lock.env}.tar",
        python=require_python(selection),
        prefix=PREFIX,
        base=BASE_IMAGE,
        marker=MARKER,
    )
