import json

import numpy as np
import pytest

from lineage_audit.studies import memory
from tests.studies.command import results, study

SMALL = ("--runs", 4, "--bank", 16, "--independent", 32)


def test_the_control_passes_and_repeats(tmp_path):
    first, second = (study("memory", tmp_path / name, *SMALL) for name in "ab")
    assert first.exit_code == 0
    assert "The control passes." in first.stdout
    assert first.stdout == second.stdout
    assert results(tmp_path / "a")["source_error"]["value"] == 0
    assert (tmp_path / "a/memory.png").stat().st_size > 0


def test_a_run_worked_out_by_hand():
    def still(*places):
        return np.array([np.full((24, 2, 2), [x, 0.5]) for x in places])

    run = memory.measure(sources=still(0.1, 0.2), replacements=still(0.5, 0.9), fresh=still(0.3, 0.6, 0.8))
    assert run.source_gain == pytest.approx((0.4 + 0.3) / 2)
    assert run.independent_gain == pytest.approx((0.1 - 0.3 - 0.5) / 3)
    assert [run.inflation, run.direct_inflation] == pytest.approx([0.5 * (0.35 + 0.7 / 3)] * 2)


def swap_banks(errors=memory._errors):
    """Each bank answers in the other's place."""
    measure = memory.measure

    def swapped(sources, replacements, fresh):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                memory,
                "_errors",
                lambda bank, test: errors(replacements if bank is sources else sources, test),
            )
            return measure(sources, replacements, fresh)

    return swapped


@pytest.mark.parametrize(
    ("name", "fault", "broken"),
    [
        ("gain", lambda reference, errors: errors - reference, "large"),
        ("measure", swap_banks(), "retrieved"),
        ("gap", lambda source, fresh: (source.sum() - fresh.sum()) / (len(source) + len(fresh)), "direct"),
        ("gap", lambda source, fresh: source.sum() - fresh.mean(), "direct"),
    ],
    ids=["reversed sign", "swapped banks", "average over all clips", "sum for an average"],
)
def test_the_control_fails_on_a_fault(tmp_path, monkeypatch, name, fault, broken):
    monkeypatch.setattr(memory, name, fault)
    result = study("memory", tmp_path, *SMALL)
    assert result.exit_code == 1
    assert "The control fails." in result.stdout
    assert not results(tmp_path)["checks"][broken]


def test_the_rules_are_saved_before_the_run_and_old_results_go(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    study("memory", tmp_path, *SMALL)
    monkeypatch.setattr(memory, "measure", interrupt)
    assert study("memory", tmp_path, *SMALL, "--seed", 1).exit_code == 130
    saved = json.loads((tmp_path / "settings.json").read_text())
    assert saved["settings"]["seed"] == 1
    assert "0.015625" in saved["rules"]["large"]
    assert not (tmp_path / "results.json").exists()


@pytest.mark.parametrize("content", ['{"theme": "dark"}', "{", '{"schema": 1, "study": "corridor"}'])
def test_someone_elses_settings_file_is_left_alone(tmp_path, content):
    (tmp_path / "settings.json").write_text(content)
    result = study("memory", tmp_path, *SMALL)
    assert result.exit_code == 2
    assert "choose another --out" in result.stderr
    assert (tmp_path / "settings.json").read_text() == content
