"""`calibrate` and `bench` on one small simulated split."""

import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from lineage_audit import AuditError, scan
from lineage_audit.bench import bench, calibrate
from lineage_audit.calibration.model import Calibration
from lineage_audit.cli import main
from lineage_audit.simulate import Settings, write_split

# 29 independent clips guarantee this rate.
RATE = 0.1
KINDS = ("recompressed", "recoloured")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    root = tmp_path_factory.mktemp("bench")
    split, options = root / "split", {"cache": root / "cache", "workers": 1, "false_removal_rate": RATE}
    write_split(
        split, Settings(size=64, train=16, exact=2, rerenders=4, nearby=3, independent=30, kinds=KINDS)
    )
    calibrate(split / "development", out=root / "calibration.json", **options)
    return SimpleNamespace(
        split=split, options=options, file=root / "calibration.json", benchmark=bench(split, **options)
    )


def command(world, *arguments):
    return CliRunner().invoke(
        main, [*map(str, arguments), f"--cache={world.options['cache']}", "--workers=1"]
    )


def rows(split):
    return list(csv.DictReader((split / "truth.csv").read_text().splitlines()))


def relabelled(split, folder, labels):
    """The same clips under another truth.csv."""
    folder.mkdir()
    for side in ("train", "test"):
        shutil.copytree(split / side, folder / side)
    lines = [labels[0].keys(), *(row.values() for row in labels)]
    (folder / "truth.csv").write_text("\n".join(map(",".join, lines)))
    return folder


def pairs(split):
    """Right on exact and recoloured clips, and sure of a wrong source for recompressed ones."""
    train = sorted(path.name for path in (split / "train").iterdir())
    for at, row in enumerate(rows(split)):
        other = next(clip for clip in train if clip != row["source"])
        yield row["test"], other, 200 if row["kind"] == "recompressed" else at % 5
        if row["source"]:
            yield row["test"], row["source"], 100


def write_pairs(path, split, column="score", sign=1):
    path.write_text(f"test,train,{column}\n" + "".join(f"{a},{b},{sign * s}\n" for a, b, s in pairs(split)))
    return path


def check_own(result):
    assert {kind: share.count for kind, share in result.by_kind.items()} == {
        "exact": 2,
        "recoloured": 4,
        "recompressed": 0,
    }
    assert (result.misattributed, result.false_removals.count, result.nearby_flagged.count) == (4, 0, 0)


def test_each_detector_is_scored_alone_and_together(world):
    methods = world.benchmark.methods
    assert list(methods) == [
        "exact",
        "frame",
        "temporal",
        "motion",
        "combined",
        "label-free scan",
        "true states",
    ]
    assert {name: s.value for name, s in methods["exact"].by_relationship.items()} == {
        "exact": 1,
        "rerender": 0,
    }
    assert methods["exact"].false_removals.count == 0
    assert methods["true states"].recall.value == methods["true states"].micro_average_precision == 1
    assert methods["combined"].recall.value >= 0.8
    assert methods["combined"].span_overlap > 0.8
    assert (methods["combined"].false_removals.clips, methods["combined"].nearby_flagged.clips) == (30, 3)


@pytest.mark.parametrize("method", ["combined", "motion"])
def test_bench_counts_what_scan_flags_with_the_same_calibration(world, method):
    chosen = {} if method == "combined" else {"detectors": method}
    report = scan(
        world.split / "train", world.split / "test", calibration=world.file, **chosen, **world.options
    )
    flagged = {finding.test: finding.train for finding in report.flagged}
    result, truth = world.benchmark.methods[method], rows(world.split)
    assert result.missed == [
        r["test"] for r in truth if r["source"] and flagged.get(r["test"]) != r["source"]
    ]
    assert result.falsely_removed == [
        r["test"] for r in truth if r["relationship"] == "independent" and r["test"] in flagged
    ]
    assert all(finding.flagged == (finding.p_value <= RATE) for finding in report.clips)
    assert "holds with 95% confidence" in report.calibration["rests_on"]
    tails = Calibration.load(world.file).tails
    assert report.calibration["levels"]["motion.field"] == tails["motion.field"].level


def test_a_rate_beyond_the_clips_is_called_an_estimate(world, tmp_path):
    done = command(world, "calibrate", world.split / "development", "--out", tmp_path / "c.json")
    assert done.exit_code == 0
    assert "estimate" in done.stdout and "needs 299" in done.stdout and "30 are too few" in done.stdout
    assert (tmp_path / "c.json").read_bytes() == world.file.read_bytes()


def test_too_few_labels_leave_the_default_in_place(world):
    sides, options = (
        (world.split / "train", world.split / "test"),
        world.options | {"false_removal_rate": 0.01},
    )
    report = scan(*sides, calibration=world.file, **options)
    assert "was not used: a rate of 1% needs 299" in report.calibration["rests_on"]
    assert report.clips == scan(*sides, **options).clips


def test_a_detector_that_was_not_calibrated_is_no_looser_than_by_default(world):
    sides = world.split / "train", world.split / "test"
    exact_only = calibrate(world.split / "development", detectors="exact", **world.options).calibration
    report = scan(*sides, calibration=exact_only, **world.options)
    assert "no scores from" in report.calibration["rests_on"]
    by_default = scan(*sides, **world.options)
    assert set() < {f.test for f in report.flagged} <= {f.test for f in by_default.flagged}


def test_the_command_writes_tables_json_and_curves(world, tmp_path):
    options = "--false-removal-rate", RATE, "--calibration", world.file
    done = command(world, "bench", world.split, "--out", tmp_path, *options)
    assert done.exit_code == 0 and "recoloured" in done.stdout
    saved = json.loads((tmp_path / "bench.json").read_text())
    assert saved["schema"] == 1
    assert saved["methods"]["motion"]["recall"] == vars(world.benchmark.methods["motion"].recall)
    assert "| recoloured | 4 | 4 |" in (tmp_path / "bench.md").read_text()
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_shared_families_are_refused_by_name_and_by_content(world, tmp_path):
    development = world.split / "development"
    labels = [row | {"family": f"new-{row['family']}"} for row in rows(development)]
    renamed = relabelled(development, tmp_path / "renamed", labels)
    for source in ({"development": development}, {"calibration": world.file}):
        with pytest.raises(AuditError, match="share families: f"):
            bench(development, **source, **world.options)
        with pytest.raises(AuditError, match="share families: both hold the bytes"):
            bench(renamed, **source, **world.options)


def test_a_table_of_scores_or_distances_is_judged_by_the_same_rule(world, tmp_path):
    tables = {
        name: [
            write_pairs(tmp_path / f"{name}-{c}.csv", split, c, sign)
            for c, sign in (("score", 1), ("distance", -1))
        ]
        for name, split in (("scores", world.split), ("development_scores", world.split / "development"))
    }
    methods = bench(world.split, **tables, **world.options).methods
    check_own(methods["scores-score"])
    check_own(methods["scores-distance"])
    with pytest.raises(AuditError, match="no test clip"):
        bench(world.split, scores=tables["scores"], development_scores=tables["scores"], **world.options)


def test_a_matcher_is_found_by_its_entry_point(world, tmp_path, monkeypatch):
    (tmp_path / "own_matcher.py").write_text(
        "from tests.bench.test_commands import pairs\n"
        "def match(train, test): return pairs(test.roots[0].parent)\n"
    )
    (info := tmp_path / "own-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[lineage_audit.matchers]\nown = own_matcher:match\n")
    monkeypatch.syspath_prepend(tmp_path)
    check_own(bench(world.split, matchers=["own"], **world.options).methods["own"])
    with pytest.raises(AuditError, match=r"no matcher other.*found: own"):
        bench(world.split, matchers=["other"], **world.options)
    with pytest.raises(AuditError, match="not finite"):
        bench(world.split, matchers={"bad": lambda *_: [("a", "b", float("nan"))]}, **world.options)


def test_halves_never_set_a_clips_threshold_by_its_own_family(world, tmp_path):
    labels = rows(world.split)
    high = [row for row in labels if row["relationship"] == "independent"][:3]
    for row in high:
        row["family"] = "one"
    split = relabelled(world.split, tmp_path / "split", labels)
    train = next(row["source"] for row in labels if row["source"])
    found = [(row["test"], train, 9 if row in high else 0) for row in labels]
    with pytest.raises(AuditError, match="--halves"):
        bench(split, **world.options)
    result = bench(split, halves=True, matchers={"own": lambda *_: found}, **world.options).methods["own"]
    assert result.falsely_removed == [row["test"] for row in high]
    assert (result.false_removals.clips, result.false_removals.families) == (30, 28)


def test_unread_and_unlabelled_clips_are_named_and_never_count_as_passed(world, tmp_path):
    labels = rows(world.split)
    leak = next(row for row in labels if row["kind"] == "exact")
    broken, unlabelled = [row for row in labels if row["kind"] == "independent"][:2]
    split = relabelled(world.split, tmp_path / "split", [row for row in labels if row is not unlabelled])
    for row in (leak, broken):
        (split / "test" / row["test"]).write_bytes(b"not a video")
    benchmark = bench(split, world.split / "development", **world.options)
    assert all(row["test"] in " ".join(benchmark.notes) for row in (leak, broken, unlabelled))
    assert benchmark.methods["combined"].false_removals.clips == 28
    assert leak["test"] in benchmark.methods["combined"].missed


def test_nothing_is_written_into_the_split(world):
    for out in (world.split / "truth.csv", world.split / "test" / "c.json"):
        done = command(world, "calibrate", world.split, "--out", out)
        assert done.exit_code == 2 and "never written to" in done.stderr


def test_a_users_words_stay_text_in_the_saved_files(world, tmp_path):
    result = world.benchmark.methods["exact"]
    replace(world.benchmark, methods={r"a|<b>[c](d) $\nope$": result}).save(tmp_path)
    assert r"| a\|\<b>[c]\(d) $\\nope$ |" in (tmp_path / "bench.md").read_text()
