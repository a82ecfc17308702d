import copy
import json

import numpy as np
import pytest

from lineage_audit.errors import AuditError
from lineage_audit.report import Report
from lineage_audit.studies.exposure import Settings, design, detection, findings, misses, tables
from tests.studies.command import results, study
from tests.test_impact import write_report

TINY = Settings(blocks=2, doses=(2, 5), sources=2, independent=7, pool=6, updates=2, detectors=())


def test_the_cast_has_the_lineage_it_claims():
    cast = design.cast(TINY, 0)
    for index, (event, look) in enumerate(cast.tests["exact"]):
        assert cast.branches["exact"][index].video() == cast.tests["exact"][index].video()
        for shot in [cast.branches["source"][index], *(cast.tests[kind][index] for kind in design.KINDS)]:
            assert np.array_equal(shot.event.positions, event.positions)
            assert shot.look != look
        near = [part["nearby"][index].event.positions for part in (cast.branches, cast.tests)]
        assert not np.array_equal(*near)
        assert all(0 < np.abs(positions[0] - event.positions[0]).max() < 0.1 for positions in near)

    unrelated = [
        shot.event.positions.tobytes()
        for each in (cast, design.cast(TINY, 1))
        for shot in each.pool + each.tests["independent"] + each.tests["exact"] + each.branches["replacement"]
    ]
    assert len(set(unrelated)) == len(unrelated)


def test_each_event_is_seen_exactly_as_often_as_its_dose():
    batches = design.branch_batches(TINY, np.random.default_rng(0))
    assert np.bincount(batches.ravel())[TINY.pool :].tolist() == [2, 2, 5, 5]


def test_branches_start_alike_and_differ_in_their_own_clips_alone(monkeypatch):
    torch = pytest.importorskip("torch")
    from lineage_audit.studies.exposure.block import run_block
    from lineage_audit.studies.training import Learner

    def state(learner):
        return copy.deepcopy((learner.network.state_dict(), learner.optimiser.state_dict()["state"]))

    train, runs = Learner.train, []

    def watched(learner, footage, updates):
        run = {"learner": learner, "before": state(learner), "batches": [], "rates": []}
        hooks = [
            learner.network.register_forward_pre_hook(lambda _, inputs: run["batches"].append(inputs[0])),
            learner.optimiser.register_step_post_hook(
                lambda optimiser, *_: run["rates"].append([group["lr"] for group in optimiser.param_groups])
            ),
        ]
        train(learner, footage, updates)
        for hook in hooks:
            hook.remove()
        runs.append(run | {"after": state(learner), "clips": torch.as_tensor(footage.frames)})

    def rows(run):
        """Which clip the network really met at each position of each batch."""
        lookup = {clip.numpy().tobytes(): row for row, clip in enumerate(run["clips"])}
        return [[lookup[clip.numpy().tobytes()] for clip in batch] for batch in run["batches"]]

    monkeypatch.setattr(Learner, "train", watched)
    run_block(TINY, 0, "cpu")
    start, *branches = runs
    assert len(branches) == 4
    assert all(moments["exp_avg"].any() for moments in start["after"][1].values())
    torch.testing.assert_close(state(start["learner"]), start["after"], rtol=0, atol=0)
    for branch in branches:
        torch.testing.assert_close(branch["before"], start["after"], rtol=0, atol=0)
        assert {int(moments["step"]) for moments in branch["after"][1].values()} == {TINY.updates + 2}
        assert branch["rates"] == branches[0]["rates"]
        assert rows(branch) == rows(branches[0])
        assert torch.equal(branch["clips"][: TINY.pool], start["clips"])
    assert len({run["after"][0]["gates.weight"].numpy().tobytes() for run in runs}) == 5


def planted(noise=1e-5, blocks=8, **changes):
    """Errors of 0.01, but for each named model's change on (source events, independent events)."""
    rng = np.random.default_rng(0)

    def errors(model):
        source, independent = changes.get(model, (0, 0))
        tests = {test: rng.normal(0.01 + source, noise, 4) for test in (*design.LEAKS, "nearby")}
        return tests | {"independent": rng.normal(0.01 + independent, noise, 7)}

    models = (design.CHECKPOINT, *design.BRANCHES)
    return findings.gather([{"errors": {model: errors(model) for model in models}} for _ in range(blocks)])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["no gap"]),
        ({"source": (-0.002, -0.002)}, ["no gap"]),
        ({"source": (-0.002, 0)}, ["source learning", "identity matters"]),
        ({"source": (-0.002, 0), "nearby": (-0.002, 0)}, ["source learning", "resemblance is enough"]),
        ({"source": (0, 0.002)}, ["gap without source learning", "resemblance is enough"]),
        ({"replacement": (0.002, 0)}, ["gap without source learning", "resemblance is enough"]),
        ({"noise": 0.01}, ["open"]),
    ],
)
def test_verdicts(changes, expected):
    assert [verdict.finding for verdict in findings.verdicts(planted(**changes), TINY, 5)] == expected


def test_an_open_question_says_how_many_blocks_it_needs():
    (verdict,) = findings.verdicts(planted(noise=0.01), TINY, 5)
    assert verdict.blocks_needed > 8
    assert f"about {verdict.blocks_needed} blocks" in verdict.reading


def test_each_dose_is_scored_on_its_own_events():
    errors = planted(noise=0, source=(-0.002, 0.001), checkpoint=(0.003, 0))
    errors["source"]["rerender"][:, :2] = 0.01
    cells = {(c.model, c.test, c.dose): c for c in findings.cells(errors, TINY)}
    cell = cells["source", "rerender", 5]
    values = [estimate.value for estimate in (cell.error, cell.change, cell.gain, cell.gap)]
    assert values == pytest.approx([0.008, -0.005, 0.002, 0.003])
    assert cells["source", "rerender", 2].gain.value == pytest.approx(0)


def test_the_inflation_left_is_that_of_the_test_set_that_is_kept():
    rng = np.random.default_rng(0)
    leaks, clean = rng.normal(1, 1, 10), rng.normal(0.2, 1, 90)
    leak_flags, clean_flags = leaks > 1, rng.random(90) < 0.2
    kept = np.concatenate([leaks[~leak_flags], clean[~clean_flags]])
    left = misses.inflation_left(0.1, leaks, leak_flags, clean, clean_flags)
    assert left == pytest.approx(kept.mean() - clean[~clean_flags].mean())


def test_only_a_missed_leak_with_a_gap_matters():
    errors = planted(noise=0, exact=(-0.004, 0))
    errors["exact"]["tilted"] = errors["replacement"]["tilted"]
    flagged = {kind: np.full((8, 2), kind == "exact") for kind in design.LEAKS}
    flags = {"frame": flagged | {"independent": np.zeros((8, 7), bool)}}
    found = {(r.detector, r.kind): r for r in misses.remainders(errors, flags, TINY) if r.share == 0.5}
    assert found["no audit", "exact"].inflation.value == pytest.approx(0.002)
    assert found["frame", "recoloured"].relative.value == pytest.approx(0.2)
    assert [found["frame", kind].matters for kind in ("exact", "recoloured", "tilted")] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("caught", "noise", "gap", "reading"),
    [
        (True, 0, 0.004, "no inflation is left"),
        (False, 0, 0.004, "misses matter for exact, recompressed"),
        (False, 0.01, 0, "too wide to say"),
    ],
)
def test_a_wide_interval_is_not_read_as_no_inflation(caught, noise, gap, reading):
    flagged = {kind: np.full((8, 2), caught) for kind in design.LEAKS}
    flags = {"frame": flagged | {"independent": np.zeros((8, 7), bool)}}
    left = misses.remainders(planted(noise=noise, exact=(-gap, 0)), flags, TINY)
    assert reading in tables.miss_findings(left, flags)[0]


def test_detectors_meet_the_scored_clips_without_training_again(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    tiny = ["--blocks", 2, "--doses", 3, "--sources", 1, "--independent", 3, "--pool", 4, "--updates", 1]
    assert "No detector was run" in study("exposure", tmp_path, *tiny, "--detectors", "none").stdout

    monkeypatch.delattr("lineage_audit.studies.training.Learner.train")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    searched = study("exposure", tmp_path, *tiny, "--detectors", "exact", "--false-removal-rate", "50%")
    assert searched.exit_code == 0, searched.stderr
    found = results(tmp_path)
    left = {(r["detector"], r["kind"]): r for r in found["remainders"] if r["share"] == 0.5}
    assert (left["exact", "exact"]["caught"], left["exact", "exact"]["inflation"]["value"]) == (1, 0)
    assert left["exact", "tilted"]["caught"] == 0
    assert left["exact", "tilted"]["inflation"] == left["no audit", "tilted"]["inflation"]
    assert found["impact_check"]["impact, with a reference"]["value"] is not None
    assert (tmp_path / "misses.png").stat().st_size > 0

    block = json.loads((tmp_path / "steps/block-0.json").read_text())["result"]
    block["checksums"]["tilted"][0] += 1
    settings = Settings(doses=(3,), sources=1, independent=3, pool=4)
    with pytest.raises(AuditError, match="scored on other videos"):
        detection.scan_block(settings, 0, block, {})


def test_impact_recovers_the_known_inflation_when_every_leak_is_flagged(tmp_path):
    errors = planted(noise=0.001, blocks=2, exact=(-0.004, 0.001))
    ids = {test: [f"{test}/{n}" for n in range(7)][clips] for test, clips in misses.scanned(TINY).items()}
    sources = {clip: None if test == "independent" else clip[-1] for test in ids for clip in ids[test]}
    report = Report.load(write_report(tmp_path, sources))
    blocks = [{m: {t: errors[m][t][block].tolist() for t in ids} for m in errors} for block in range(2)]
    scans = [{"impact": detection._ask_impact(tmp_path, report, ids, block, TINY)} for block in blocks]
    check = misses.check_impact(errors, scans, TINY)
    assert check["impact, with a reference"].value == pytest.approx(check["true lineage"].value)
    assert check["true lineage"].value == pytest.approx(14 / 21 * 0.005, abs=0.001)
