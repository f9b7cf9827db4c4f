"""Small recipes in a project folder."""

import hashlib
import json


def write_recipe(project, name, script="true", host=(), run=(), files=None, sources=None, extra=None, per_gfx=False):
    folder = project / "recipes" / name
    folder.mkdir(parents=True, exist_ok=True)
    recipe = {
        "package": {"name": name, "version": "1"},
        "build": {
            "number": "${{ number }}",
            "string": ("${{ gfx }}_" if per_gfx else "") + "h${{ inputs }}_${{ number }}",
            "script": script,
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {"host": list(host), "run": list(run)},
        "extra": extra or {},
    }
    if sources:
        recipe["source"] = {"path": "sources"}
        (folder / "sources.yaml").write_text(json.dumps({"version": 1, "sources": sources}))
    (folder / "recipe.yaml").write_text(json.dumps(recipe, indent=1))
    for file, text in (files or {}).items():
        (folder / file).write_text(text)
    return folder


def published(channel, name):
    """The files of `name` in the index, each checked against the file on disk."""
    found = []
    for index in sorted(channel.glob("*/repodata.json")):
        records = json.loads(index.read_text())["packages.conda"]
        assert sorted(records) == sorted(path.name for path in index.parent.glob("*.conda"))
        for file, record in records.items():
            assert hashlib.sha256((index.parent / file).read_bytes()).hexdigest() == record["sha256"]
            found += [index.parent / file] if record["name"] == name else []
    return found
