import json
import os
import subprocess
import sys

import pyarrow as pa
import pytest

import lineage_audit
from benchmarks.footage import footage
from lineage_audit import Report, scan


@pytest.fixture(scope="module")
def report():
    train = {f"train{event}": footage(event, frames=24) for event in range(4)}
    return scan(train, {"mirrored": train["train1"][:, :, ::-1], "new": footage(9, frames=24)}, workers=1)


def command(*arguments, **environment):
    return subprocess.run(
        [
            sys.executable,
            "-c",
            "from lineage_audit.cli import main; main(prog_name='lineage-audit')",
            *arguments,
        ],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_arrays_become_records_for_a_dataframe(report):
    table = pa.Table.from_pylist(report.records()).to_pydict()
    assert table["test"] == ["mirrored", "new"]
    assert (table["train"], table["flagged"], table["family"]) == (["train1", None], [True, False], [1, None])
    assert (report.clean(), report.sources()) == (["new"], ["train1"])
    assert repr(report) == "<Report contaminated: 1 of 2 flagged, 0 unchecked>"


def test_a_report_loads_as_it_was_even_with_fields_of_later_versions(report, tmp_path):
    data = json.loads(report.to_json())
    data["clips"][0]["later"] = data["datasets"][0]["later"] = 1
    (tmp_path / "report.json").write_text(json.dumps(data))
    assert Report.load(tmp_path) == report


def test_every_public_name_loads():
    assert all(getattr(lineage_audit, name) for name in lineage_audit.__all__)


def test_version_and_completion():
    assert command("--version").stdout.strip().endswith(lineage_audit.__version__)
    asked = {"COMP_WORDS": "lineage-audit split --keep", "COMP_CWORD": "2"}
    assert command(_LINEAGE_AUDIT_COMPLETE="bash_complete", **asked).stdout == "plain,--keep-scenes\n"
