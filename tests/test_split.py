import csv
import random
from collections import Counter

import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, Split, split
from lineage_audit.splitting.assignment import assign
from lineage_audit.splitting.grouping import HINT_CLIPS, Sizes, group, join_hints
from tests.report.making import lines, link, report_of, run
from tests.scanning.clips import save

FRACTIONS = {"train": 0.7, "val": 0.1, "test": 0.2}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Two labels, four scenes and twelve events, of which every other has a mirrored copy."""
    root = tmp_path_factory.mktemp("pool")
    for event in range(12):
        frames = footage(event, scene=event // 3, frames=24)
        save(root / f"label{event // 6}/scene{event // 3}-event{event}-a.mp4", frames)
        if event % 2:
            save(root / f"label{event // 6}/scene{event // 3}-event{event}-b.mp4", frames[:, :, ::-1].copy())
    return root


def parts(clips, position):
    return {clip.split("-")[position] for clip in clips}


@pytest.mark.parametrize("seed", range(20))
def test_groups_stay_whole_near_the_fractions_and_even_by_label(seed):
    rng = random.Random(seed)
    kinds = rng.choice([1, 5, 300])
    groups = [[f"{n % kinds}/{n}/{m}" for m in range(rng.choice([1, 1, 1, 2, 6]))] for n in range(300)]
    labels = {clip: clip.split("/")[0] for clips in groups for clip in clips}
    lists = assign(groups, labels, FRACTIONS, seed)
    assert lists == assign(groups[::-1], labels, FRACTIONS, seed)
    assert sorted(clip for clips in lists.values() for clip in clips) == sorted(labels)
    for name, fraction in FRACTIONS.items():
        assert all(len({clip in lists[name] for clip in clips}) == 1 for clips in groups)
        assert len(lists[name]) == pytest.approx(fraction * len(labels), abs=2)
        held = Counter(map(labels.get, lists[name]))
        for label, count in Counter(labels.values()).items() if kinds == 5 else ():
            assert held[label] == pytest.approx(fraction * count, abs=2)


def test_hints_keep_clips_together_without_chaining_them():
    chain = report_of(
        {f"{n}": [link(f"{n + 1}", 0.1 + n / 1e4, split="all")] for n in range(999)}, alone=True
    )
    join_hints(groups := group(chain, []), chain, {}, Sizes.of(range(1000), {}, [0.8, 0.2]))
    assert set(map(len, groups.all())) == {HINT_CLIPS}


def test_a_second_deal_moves_only_what_it_must():
    clips = [f"{n:03}" for n in range(100)]
    fractions = {"train": 0.8, "test": 0.2}
    train, test = assign([[clip] for clip in clips], {}, fractions, 0).values()
    pair = [train[0], test[0]]
    groups = [pair, *([clip] for clip in clips if clip not in pair)]
    again = assign(groups, {}, fractions, 0, dict.fromkeys(test, "test"))["test"]
    assert (len(again), set(test) - set(again)) == (20, {test[0]})


def test_no_split_is_left_empty():
    assert all(assign([["a"], ["b"], ["c"]], {}, FRACTIONS, 0).values())


def test_the_lists_share_no_event_and_a_scan_of_them_passes(pool, tmp_path):
    out = tmp_path / "out"
    assert run("split", pool, "--test-fraction", "0.33", "--val-fraction", "22%", "--out", out).exit_code == 0
    lists = [lines(out / f"{name}.txt") for name in FRACTIONS]
    assert list(map(len, lists)) == [8, 4, 6]
    assert sum(len(parts(clips, 1)) for clips in lists) == 12
    assert Counter(clip[:6] for clip in lists[2]) == {"label0": 3, "label1": 3}
    assert list(Split.load(out).lists.values()) == lists
    assert len({row["family"] for row in csv.DictReader(lines(out / "families.csv"))}) == 6
    assert run("scan", out, "--root", pool, "--out", tmp_path / "report").exit_code == 0

    assert run("split", pool, "--out", out).exit_code == 0
    assert not (out / "val.txt").exists()


def test_scenes_stay_whole_on_request(pool):
    result = split(pool, 0.25, keep_scenes=True, workers=1)
    originals = [[clip for clip in clips if clip.endswith("a.mp4")] for clips in (result.train, result.test)]
    assert [len(parts(clips, 0)) for clips in originals] == [3, 1]
    assert result.passes


def test_a_list_comes_back_in_its_own_form_less_what_cannot_be_read(pool, tmp_path):
    rows = [f"{path.relative_to(pool)};x" for path in sorted(pool.rglob("*.mp4"))]
    (tmp_path / "all.csv").write_text("\n".join(["path;label", *rows, "gone.mp4;x"]) + "\n")
    assert run("split", tmp_path / "all.csv", "--root", pool, "--out", tmp_path).exit_code == 3
    assert lines(tmp_path / "unchecked.txt") == ["gone.mp4"]
    assert lines(tmp_path / "keep-test.csv") == [
        "path;label",
        *(f"{c};x" for c in lines(tmp_path / "test.txt")),
    ]


def test_what_cannot_be_split_says_why(pool, tmp_path):
    (tmp_path / "train.txt").write_text("mine")
    with pytest.raises(AuditError, match="would be lost"):
        split(pool, out=tmp_path)
    with pytest.raises(AuditError, match="test fraction"):
        split(pool, 20)
    with pytest.raises(AuditError, match="one family"):
        split(dict.fromkeys("abc", next(pool.rglob("*.mp4"))), workers=1)


def test_real_leaks_stay_with_their_sources(shared):
    """Part of the real split, for time: the restyled clips of four families, among separate events."""
    rows = list(csv.DictReader(lines(shared / "real/truth.csv")))
    leaks = [row for row in rows if row["family"] in ("f035", "f070", "f080", "f223")]
    pairs = [
        (f"test/{row['test']}", f"train/{source}") for row in leaks for source in row["source"].split("|")
    ]
    others = [f"test/{row['test']}" for row in rows if row["kind"] == "independent"][:20]
    clips = {clip: shared / "real" / clip for clip in (*others, *(clip for pair in pairs for clip in pair))}
    result = split(clips, 0.5, workers=1)
    assert result.passes
    assert sum((a in result.test) != (b in result.test) for a, b in pairs) == 0
