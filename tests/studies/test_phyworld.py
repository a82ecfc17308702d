import h5py
import numpy as np
import pytest

from lineage_audit.simulate import Collision
from lineage_audit.studies import phyworld
from tests.studies.command import results, study


def write(path, groups):
    with h5py.File(path, "w") as file:
        for name, (positions, starts) in groups.items():
            file[f"position_streams/{name}"], file[f"init_streams/{name}"] = positions, starts
    return path


def collisions(count, seed, travel=(1.0, 3.0)):
    world = Collision(equal_mass=False, may_leave=True, travel=travel, contact=(0, 6))
    rng = np.random.default_rng(seed)
    events = [world.draw(rng) for _ in range(count)]
    starts = [[*event.radii, *np.abs(event.velocities[0, :, 0])] for event in events]
    return 10 * np.array([event.positions for event in events]), 10 * np.array(starts)


def test_three_partitions_in_both_windows(tmp_path):
    groups = {"00000": collisions(932, 0), "00001": collisions(60, 1), "00002": collisions(40, 2)}
    result = study("phyworld", tmp_path / "out", write(tmp_path / "eval.hdf5", groups))
    assert result.exit_code == 0
    found = results(tmp_path / "out")
    assert {name: part["all states"]["examples"] for name, part in found.items()} == {
        "held-out 00000": 187,
        "00001": 60,
        "00002": 40,
    }
    x = groups["00001"][0][:, 4:, :, 0]
    assert found["00001"]["outside_share"] == pytest.approx(((x < 0) | (x > 10)).mean())
    assert found["00001"]["outside_share"] > 0.15
    for window in (found["00001"][name] for name in phyworld.WINDOWS):
        difference = window["constant_velocity"] - window["retrieval"]
        assert window["difference"]["value"] == pytest.approx(difference)
        assert window["difference"]["low"] < difference < window["difference"]["high"]

    groups["00000"][1][:, 2:] = np.nan
    study("phyworld", tmp_path / "blind", write(tmp_path / "blind.hdf5", groups))
    assert results(tmp_path / "blind") == found, "the stored velocities must play no part"


def leaving(count, offset):
    """Disc 0 moves steadily until it leaves the scene, and stops out of sight."""
    x = 5 + 0.5 * np.minimum(np.arange(32), 11) + offset
    positions = np.full((count, 32, 2, 2), 5.0 + offset)
    positions[:, :, 0, 0] = x
    return positions, np.ones((count, 4))


def test_it_says_when_the_window_changes_the_winner(tmp_path):
    file = write(tmp_path / "a.hdf5", {"00000": leaving(5, 0), "00001": leaving(4, 0.1)})
    output = study("phyworld", tmp_path / "out", file).stdout
    assert (
        "changes the winner on 00001: retrieval wins on all states, constant velocity on frames in" in output
    )
    assert "winner on held-out" not in output
    found = results(tmp_path / "out")["00001"]
    assert found["in view"]["constant_velocity"] == pytest.approx(0)
    assert found["in view"]["retrieval"] == pytest.approx(0.01 * np.sqrt(2))
    assert found["all states"]["constant_velocity"] == pytest.approx(0.05 * sum(range(21)) / 56)
    assert found["outside_share"] == pytest.approx(22 / 56)


def test_retrieval_weighs_each_feature_by_its_spread_in_the_bank():
    def examples(*rows):
        centres = np.array([np.full((5, 2, 2), place) for _, place in rows])
        return phyworld.Examples(centres, np.array([[radius] * 2 for radius, _ in rows]))

    bank = examples((0.05, 0.50), (0.06, 0.55), (0.05, 0.1), (0.06, 0.9))
    everything, _ = phyworld.compare(bank, examples((0.06, 0.51)), seed=0)
    assert everything.retrieval == pytest.approx(0.04 * np.sqrt(2))


def test_an_unmerged_batch_that_is_never_in_view(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["position_streams"], file["init_streams"] = leaving(10, 20)
    assert study("phyworld", tmp_path / "out", tmp_path / "a.hdf5").exit_code == 0
    assert results(tmp_path / "out")["held-out 00000"]["in view"]["examples"] == 0


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        (None, "cannot be read as a PhyWorld collision file"),
        ({}, "it has no position_streams"),
        ({"00000": (np.ones((5, 32, 2)), np.ones((5, 4)))}, "has shape (5, 32, 2)"),
        ({"00000": (np.ones((5, 32, 2, 2)), np.ones((4, 4)))}, "init_streams/00000"),
        ({"00000": (np.full((5, 32, 2, 2), np.nan), np.ones((5, 4)))}, "not finite"),
        ({"00000": leaving(1, 0)}, "at least two examples"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, groups, cause):
    file = tmp_path / "bad.hdf5"
    file.write_text("not HDF5") if groups is None else write(file, groups)
    result = study("phyworld", tmp_path / "out", file)
    assert result.exit_code == 2
    assert "bad.hdf5" in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()
