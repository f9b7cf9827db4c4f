"""The channel's PEP 503 index: the extensions' own binaries as wheels, for each stack and architecture."""

import html
import re
from collections.abc import Iterable
from urllib.parse import quote

from packaging.utils import canonicalize_name

from gfxforge.builder.job import Built
from gfxforge.builder.wheels import write_wheel
from gfxforge.conda.channel import Channel, build_number
from gfxforge.core.errors import InputError
from gfxforge.core.files import decode, locked, sha256_of, write_text
from gfxforge.matrix import Stack

FOLDER = "simple"
_META = '<meta name="pypi:repository-version" content="1.0">'
_HEAD = f'<html lang="en">\n<head>{_META}<title>'


def publish(built: Built, stack: Stack, channel: Channel) -> None:
    """The package's build number is the wheel's build tag. So no file is replaced, and pip takes the newest."""
    package = built.package
    # A native build goes with one site's PyTorch, and a labelled one with the emulator alone.
    if not package.gfx or package.site or package.label:
        return
    index = channel.path / FOLDER / stack.name / package.gfx
    project = index / canonicalize_name(package.extra["pypi"][0])
    with locked(channel.path / ".lock", f"the channel {channel.path}"):
        page = project / "index.html"
        for other in (path for path in (page, index / "index.html") if path.exists()):
            if _HEAD not in decode(other.read_bytes()):
                raise InputError(f"{other} is not a page that gfxforge wrote.", "Move it, or choose another channel.")
        listed = page.read_text() if page.exists() else ""
        if f'data-conda="{html.escape(built.file.name)}"' not in listed:
            project.mkdir(parents=True, exist_ok=True)
            wheel = write_wheel(built, stack, project, build_number(built.file))
            link = _link(f"{quote(wheel.name)}#sha256={sha256_of(wheel)}", wheel.name, built.file.name)
            write_text(page, _page(project.name, [*re.findall(r"<a .*</a>", listed), link]))
        names = sorted(listing.parent.name for listing in index.glob("*/index.html"))
        root = _page(f"{stack.name} on {package.gfx}", (_link(f"{name}/", name) for name in names))
        if not (index / "index.html").exists() or (index / "index.html").read_text() != root:
            write_text(index / "index.html", root)


def _link(address: str, text: str, package: str = "") -> str:
    origin = f' data-conda="{html.escape(package)}"' if package else ""
    return f'<a href="{html.escape(address)}"{origin}>{html.escape(text)}</a>'


def _page(title: str, links: Iterable[str]) -> str:
    head = f"{_META}<title>{html.escape(title)}</title>"
    body = "".join(f"{link}<br>\n" for link in links)
    return f'<!DOCTYPE html>\n<html lang="en">\n<head>{head}</head>\n<body>\n{body}</body>\n</html>\n'
