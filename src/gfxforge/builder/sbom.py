"""A package's bill of materials, in CycloneDX 1.6. It has no time and no serial number, which would differ by build."""

from collections.abc import Iterable, Mapping
from typing import Any

from packageurl import PackageURL
from packaging.utils import canonicalize_name

from gfxforge.builder.provenance import Provenance, RecordedSource
from gfxforge.conda import closure
from gfxforge.recipes.sources import DebianSource, PypiSource
from gfxforge.recipes.upstream import UpstreamSource

FILE = "sbom.cdx.json"

Component = dict[str, Any]


def of_recipe(index: Mapping[str, Any], provenance: Provenance) -> dict[str, Any]:
    """The toolchain is listed with the scope `excluded`: the package was made with it, and does not hold it."""
    ours = (_conda(own.name, own.version, own.sha256, subdir=own.subdir) for own in provenance.ours)
    others = (
        _conda(pin.name, pin.version, pin.sha256, build=pin.build, channel=pin.channel, subdir=pin.file.split("/")[0])
        for pin in provenance.conda
    )
    tools = (component | {"scope": "excluded"} for component in (*ours, *others))
    return _document(index, [*map(_source, provenance.sources), *tools])


def of_wheels(index: Mapping[str, Any], wheels: Iterable[tuple[str, str, str]]) -> dict[str, Any]:
    """`wheels` has each one's name, version and sha256. They are a vendor's, and PyPI's of those names are not."""
    return _document(index, [_component(name, sha256, version=version) for name, version, sha256 in wheels])


def _document(index: Mapping[str, Any], parts: list[Component]) -> dict[str, Any]:
    name, version = index["name"], index["version"]
    subject = {"type": "library", "bom-ref": name, "name": name, "version": version}
    subject["purl"] = _purl("conda", name, version, subdir=index["subdir"])
    if index.get("license"):
        subject["licenses"] = [{"expression": index["license"]}]
    needed = [
        {
            "type": "library",
            "bom-ref": f"run:{spec}",
            "name": closure.name_of(spec),
            "scope": "required",
            "properties": [{"name": "conda:match-spec", "value": spec}],
        }
        for spec in sorted(set(index.get("depends", ())))
    ]
    components = {component["bom-ref"]: component for component in (*parts, *needed)}
    required = [reference for reference, component in components.items() if component["scope"] == "required"]
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": subject, "tools": {"components": [{"type": "application", "name": "gfxforge"}]}},
        "components": list(components.values()),
        "dependencies": [{"ref": name, "dependsOn": required}],
    }


def _source(source: RecordedSource) -> Component:
    match source.origin:
        case PypiSource(pypi=name, file=file):
            stem = file.removesuffix(".tar.gz").removesuffix(".zip")
            version = file.split("-")[1] if file.endswith(".whl") else stem.rpartition("-")[2]
            purl = _purl("pypi", canonicalize_name(name), version, file_name=file)
            return _component(name, source.sha256, version=version, purl=purl)
        case DebianSource(debian=name, file=file):
            version, _, rest = file.partition(".orig.")[0].partition("_")[2].partition("_")
            purl = _purl("deb/debian", name, version, arch=rest.removesuffix(".deb") or "source")
            return _component(name, source.sha256, version=version, purl=purl)
        case UpstreamSource(upstream=name, url=url) if url:
            return _component(name, source.sha256, externalReferences=[{"type": "distribution", "url": url}])
    return _component(source.name, source.sha256)


def _conda(name: str, version: str, sha256: str, **qualifiers: str) -> Component:
    return _component(name, sha256, version=version, purl=_purl("conda", name, version, **qualifiers))


def _component(name: str, sha256: str, **more: Any) -> Component:
    hashes = [{"alg": "SHA-256", "content": sha256}]
    reference = f"{name}:{sha256[:16]}"
    return {"type": "library", "bom-ref": reference, "name": name, "scope": "required", "hashes": hashes, **more}


def _purl(kind: str, name: str, version: str, **qualifiers: str) -> str:
    kind, _, namespace = kind.partition("/")
    return PackageURL(kind, namespace or None, name, version, qualifiers).to_string()
