import subprocess
import sys

import numpy as np
import pytest

from lineage_audit.simulate import PLAIN, draw_look
from lineage_audit.studies import convlstm
from lineage_audit.studies.footage import INPUT_SIZE, OBSERVED_FRAMES, WORLD, Shot, film
from tests.studies.command import results, study

TINY = ("--seeds", 2, "--train", 6, "--test", 3, "--updates", "1,2", "--batch", 2, "--device", "cpu")


def test_discs_weigh_the_same_stay_in_and_collide_in_frames_9_to_20():
    rng = np.random.default_rng(0)
    for event in (WORLD.draw(rng) for _ in range(100)):
        assert event.masses[0] == event.masses[1]
        assert (np.abs(event.positions - 0.5) <= 0.5 - event.radii[:, None]).all()
        assert np.allclose(event.velocities[:8], event.velocities[0])
        assert np.allclose(event.velocities[20:], event.velocities[0, ::-1])


def test_targets_lie_on_the_discs_and_errors_are_in_arena_widths():
    rng = np.random.default_rng(1)
    footage = film([Shot(WORLD.draw(rng), draw_look(rng, "zoomed+tilted"))])
    centres = footage.picture_centres()
    red, _, blue = np.moveaxis(footage.frames[0, 7].astype(float), -1, 0)
    weights = np.maximum(red - blue - 10, 0)
    seen = (np.indices(weights.shape) * weights).sum(axis=(1, 2))[::-1] / weights.sum() + 0.5
    assert seen == pytest.approx(centres[0, 7, 0] * INPUT_SIZE, abs=0.2)

    off = type(footage)(**vars(footage) | {"positions": footage.positions + np.array([0.03, 0.04])})
    assert off.errors(centres[:, OBSERVED_FRAMES:]) == pytest.approx([0.05])


def test_the_network_learns():
    pytest.importorskip("torch")
    from lineage_audit.studies.training import Learner, schedule, shuffled_batches

    rng = np.random.default_rng(0)
    footage = film(Shot(WORLD.draw(rng), PLAIN) for _ in range(4))
    learner = Learner(0, "cpu")
    before = learner.errors(footage).mean()
    learner.train(footage, schedule(shuffled_batches(4, 60, 4, rng)))
    assert learner.errors(footage).mean() < before / 4
    assert 1.05e6 < learner.parameters < 1.15e6


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    whole = study("convlstm", tmp_path / "whole", *TINY)
    assert whole.exit_code == 0
    assert "ConvLSTM, 2 updates: misses the published margins" in whole.stdout

    run_seed, calls = convlstm.run_seed, []

    def interrupted_once(settings, index, *rest):
        calls.append(index)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return run_seed(settings, index, *rest)

    monkeypatch.setattr(convlstm, "run_seed", interrupted_once)
    assert [study("convlstm", tmp_path / "parts", *TINY).exit_code for _ in range(2)] == [130, 0]
    assert calls == [0, 1, 1]
    assert results(tmp_path / "parts") == results(tmp_path / "whole")

    other = study("convlstm", tmp_path / "parts", *TINY, "--train", 7)
    assert other.exit_code == 2
    assert "holds a run with other train" in other.stderr
    assert results(tmp_path / "parts") == results(tmp_path / "whole")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["convlstm", "--seeds", 1], "seeds must be from 2 to 100, not 1"),
        (["convlstm", "--updates", "300,x"], "'x' is not a valid integer"),
        (["exposure", "--doses", "4,4"], "each larger than the last"),
        (["exposure", "--doses", "0,4"], "doses must be from 1"),
        (["exposure", "--detectors", "frame,moton"], "there is no detector 'moton'"),
        (["exposure", "--false-removal-rate", "nan"], "false-removal-rate must be"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(tmp_path, arguments, cause):
    result = study(arguments[0], tmp_path / "out", *arguments[1:])
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_only_the_neural_studies_need_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError")
    script = """if True:
        from click.testing import CliRunner
        from lineage_audit.cli import main
        for arguments in (["memory", "--runs", "2"], ["convlstm"], ["exposure"]):
            result = CliRunner().invoke(main, ["study", *arguments])
            print(result.exit_code, "`study` extra" in result.stderr)
    """
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.splitlines() == ["0 False", "2 True", "2 True"]
