"""A lock in other tools' forms."""

from collections.abc import Callable

from gfxforge.core.errors import InputError
from gfxforge.install.export import clients, containers
from gfxforge.install.own_channel import OwnChannel
from gfxforge.install.selection import Selection

Writer = Callable[[Selection, OwnChannel], str]

_FORMATS: dict[str, tuple[str, Writer]] = {
    "pixi": ("pixi.toml", clients.pixi),
    "conda-lock": ("conda-lock.yml", clients.conda_lock),
    "explicit": ("explicit.txt", clients.explicit),
    "environment-yml": ("environment.yml", clients.environment_yml),
    "apptainer": ("apptainer.def", containers.apptainer),
    "dockerfile": ("Dockerfile", containers.dockerfile),
}


def file_name(form: str) -> str:
    """What a file of this format is usually called."""
    return _format(form)[0]


def export(selection: Selection, form: str, own_channel: OwnChannel) -> str:
    return _format(form)[1](selection, own_channel)


def _format(form: str) -> tuple[str, Writer]:
    if found := _FORMATS.get(form.strip().lower()):
        return found
    raise InputError(f"there is no format {form!r}.", f"Choose from {', '.join(_FORMATS)}.")
