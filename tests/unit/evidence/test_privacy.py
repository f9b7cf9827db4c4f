import json

import pytest

from gfxforge.conda.channel import Channel
from gfxforge.evidence import runs
from gfxforge.evidence.privacy import publishable
from gfxforge.validate.report import Case, Report


def report(message):
    case = Case(suite="app", name="test_a.py::test[1/2]", outcome="failed", message=message)
    return Report(prefix="/home/ada/my env", host="gpu7.lab.example", started="", device_file="/dev/kfd", tests=[case])


@pytest.mark.parametrize(
    ("message", "published"),
    [
        ('File "/home/ada/my env/lib/torch/a.py", line 3', 'File "PREFIX/lib/torch/a.py", line 3'),
        ("../../home/ada/my env/lib/a.py:3: in f", "PREFIX/lib/a.py:3: in f"),
        ("../ada/env/lib/python3.12/site-packages/torch/a.py:3", "…/torch/a.py:3"),
        ("c++ -I/scratch/ada/include /scratch/ada/src/a.cu", "c++ -I… …/a.cu"),
        ("no /home/ada.l, nor ~/ada/data, nor file:///srv/ada/x", "no …, nor …, nor …"),
        ("gpu7.lab.example is not gpu77, but gpu7", "HOST is not gpu77, but HOST"),
        ("see https://ada:secret@example.org/a/b", "see https://example.org/a/b"),
        ("a/b/c.py: 1 / 2 of /dev/dri/renderD128", "a/b/c.py: 1 / 2 of /dev/dri/renderD128"),
    ],
)
def test_a_published_message_names_no_folder_and_no_host(message, published):
    document = publishable(report(message))
    assert document["tests"][0]["message"] == published
    assert (document["tests"][0]["name"], document["device_file"]) == ("test_a.py::test[1/2]", "/dev/kfd")
    assert publishable(Report.model_validate(document)) == document


def test_a_report_that_was_kept_with_its_paths_loses_them(tmp_path):
    text = json.dumps(report("/home/ada/a/b.py").with_changes(prefix="", host="").to_json())
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports" / runs._name(text)).write_text(text)
    runs.clean_kept(Channel(tmp_path))
    assert [kept.tests[0].message for kept in runs.kept(Channel(tmp_path))] == ["…/b.py"]
