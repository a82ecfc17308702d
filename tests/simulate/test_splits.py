import csv
import json

import av
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from lineage_audit.cli import main
from lineage_audit.errors import AuditError
from lineage_audit.simulate import WORLDS, Settings, plan, read_states, write_split
from lineage_audit.simulate.records import read_lineage, write_lineage

TINY = {"train": 4, "exact": 1, "rerenders": 1, "nearby": 2, "independent": 2, "size": 32, "frames": 8}


def simulate(out, *options):
    tiny = [f"--{name}={value}" for name, value in TINY.items()]
    return CliRunner().invoke(main, ["simulate", str(out), *tiny, *map(str, options)])


def truth(split):
    return list(csv.DictReader((split / "truth.csv").read_text().splitlines()))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("world", WORLDS)
def test_the_records_agree_with_the_files_and_the_states(tmp_path, world):
    assert simulate(tmp_path, "--world", world, "--no-development").exit_code == 0
    rows, states = truth(tmp_path), read_states(tmp_path)
    assert list(rows[0]) == ["test", "relationship", "kind", "family", "source"]
    assert {row["relationship"] for row in rows} == {"exact", "rerender", "nearby", "independent"}
    assert set(states) == {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*.mp4")}
    train = {clip: known.event.positions for clip, known in states.items() if clip.startswith("train/")}
    for row in rows:
        positions = states[f"test/{row['test']}"].event.positions
        same = [clip for clip in train if np.array_equal(train[clip], positions)]
        assert same == ([f"train/{row['source']}"] if row["source"] else [])
        if same:
            equal_bytes = (tmp_path / same[0]).read_bytes() == (tmp_path / "test" / row["test"]).read_bytes()
            assert equal_bytes == (row["relationship"] == "exact")


def test_a_seed_repeats_every_byte(tmp_path):
    for out, workers in (("a", 1), ("b", 3)):
        simulate(tmp_path / out, "--kinds", "all, Noisy+tilted", "--workers", workers)
    assert {row["kind"] for row in truth(tmp_path / "a/development")} >= {"all", "noisy+tilted"}
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_parts_seeds_and_worlds_share_no_family():
    plans = [
        plan(Settings(world, seed, **TINY), part)
        for world in ("billiards", "corridor")
        for seed in (0, 1)
        for part in ("main", "development")
    ]
    families = [family for clips in plans for family in {clip.family for clip in clips}]
    assert len(families) == len(set(families)) == 8 * 8


def test_independent_clips_get_new_looks_as_often_as_leaked_ones():
    settings = Settings(train=5, exact=5, rerenders=5, independent=600, kinds=("rotated", "noisy", "all"))
    looks = [clip.look_kind for clip in plan(settings) if clip.relationship == "independent"]
    assert all(115 < looks.count(kind) < 185 for kind in ("plain", "rotated", "noisy", "all"))


def test_a_3d_family_has_colour_depth_segmentation_and_points(tmp_path):
    simulate(tmp_path, "--world", "balls", "--train", 1, "--kinds", "viewpoint,depth,segmentation")
    record = json.loads((tmp_path / "lineage.json").read_text())
    assert record["schema"] == 1
    assert record["settings"]["rule"] == {"position": 0.02, "velocity": 0.1, "actions": 0.2}
    leaks = {clip["look_kind"]: clip for clip in record["clips"] if clip["relationship"] == "rerender"}
    assert len(leaks) == 3
    assert len({clip["family"] for clip in leaks.values()}) == 1
    with np.load(tmp_path / leaks["depth"]["sensors"]) as sensed:
        assert sensed["points"].shape == (np.count_nonzero(sensed["segmentation"]), 3)


def test_a_lineage_record_is_read_back_as_it_was_planned(tmp_path):
    settings = Settings(train=2, exact=1, rerenders=1, nearby=1, independent=1)
    write_lineage(tmp_path, planned := plan(settings), settings, "evaluation")
    record = read_lineage(tmp_path)
    assert record.settings == settings
    assert [(clip.clip, clip.look) for clip in record.clips] == [(clip.id, clip.look) for clip in planned]

    file = tmp_path / "lineage.json"
    file.write_text(file.read_text().replace('"crf":18', '"crf":"high"'))
    with pytest.raises(AuditError, match=r"lineage.json: .* at `\$.clips.*look.crf`"):
        read_lineage(tmp_path)


def test_a_users_pictures_become_backgrounds(tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (50, 20), (10, 200, 10)).save(tmp_path / "photos/lawn.JPG")
    simulate(tmp_path / "out", "--kinds", "background", "--backgrounds", tmp_path / "photos")
    [name] = [row["test"] for row in truth(tmp_path / "out") if row["kind"] == "background"]
    assert read_lineage(tmp_path / "out").settings.backgrounds == (tmp_path / "photos/lawn.JPG",)
    with av.open(tmp_path / "out/test" / name) as file:
        frame = next(file.decode(video=0)).to_ndarray(format="rgb24")
    np.testing.assert_allclose(np.median(frame, axis=(0, 1)), (10, 200, 10), atol=6)

    (tmp_path / "photos/torn.png").write_bytes(b"not a picture")
    result = simulate(tmp_path / "again", "--backgrounds", tmp_path / "photos")
    assert result.exit_code == 2
    assert "torn.png: not a readable picture" in result.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--world", "moon"], "no world is called 'moon'"),
        (["--kinds", "viewpoint"], "the billiards world has no look 'viewpoint'"),
        (["--size", "99999"], "size must be from 16 to 1,024"),
        (["--seed", "-1"], "seed must be from 0"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(tmp_path, options, message):
    result = simulate(tmp_path / "out", *options)
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "truth.csv").write_text("mine")
    assert "not an empty folder" in simulate(tmp_path).output
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_an_interrupted_run_leaves_no_half_split(tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_split(tmp_path, Settings(**TINY), progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_damaged_states_are_named(tmp_path):
    (tmp_path / "states.npz").write_text("torn")
    with pytest.raises(AuditError, match="not the states of a simulated split"):
        read_states(tmp_path)


def test_a_cut_or_resampled_clip_has_the_frames_that_its_look_says(tmp_path):
    simulate(tmp_path, "--frames", 32, "--kinds", "cut,resampled", "--no-development")
    leaks = {clip.look_kind: clip for clip in read_lineage(tmp_path).clips if clip.relationship == "rerender"}
    for kind, seconds in (("cut", (1.15, 1.45)), ("resampled", (2, 2))):
        with av.open(tmp_path / leaks[kind].clip) as file:
            count, rate = file.streams.video[0].frames, file.streams.video[0].average_rate
        assert count == len(leaks[kind].look.shown(32)) < 32
        assert seconds[0] <= count / rate <= seconds[1]
