import json

from click.testing import CliRunner

from lineage_audit.cli import main


def study(name, out, *arguments):
    return CliRunner().invoke(main, ["study", name, "--out", str(out), *map(str, arguments)])


def results(out):
    return json.loads((out / "results.json").read_text())["results"]
