"""A close look decodes only a little of a pair that a glance can settle."""

import pytest

from benchmarks.footage import footage
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors.alignment import Alignment, Piece
from lineage_audit.detectors.interface import Match
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.fingerprints.extract import extract
from lineage_audit.scanning.close_look import pairs
from tests.scanning.clips import save


def take(event, scene=900):
    return footage(event, scene, 72, size=(90, 160))


@pytest.mark.parametrize(
    ("test", "aligned", "doubt", "outcome", "whole"),
    [
        (take(1), True, True, "copy", True),
        (take(1)[::-1], True, True, "copy", True),
        (take(2), True, True, "unclear", False),
        (take(2, scene=901), False, False, "unclear", False),
        (take(1), False, False, "copy", True),
    ],
    ids=["copy", "backwards", "another take", "the same motion", "a copy found by its motion"],
)
def test_only_what_may_be_a_copy_is_decoded_in_full(
    tmp_path, monkeypatch, request, test, aligned, doubt, outcome, whole
):
    views = [
        VideoFile(save(tmp_path / "test.mp4", test, crf=27)),
        VideoFile(save(tmp_path / "train.mp4", take(1))),
    ]
    fingerprints = [extract(view, lambda **_: None, [MAPS])[0] for view in views]
    span, seconds, decode = fingerprints[0].span, [], pairs._decode

    def noting(stretch, side):
        seconds.append(stretch.span[1] - stretch.span[0])
        return decode(stretch, side)

    monkeypatch.setattr(pairs, "_decode", noting)
    alignment = Alignment((Piece(span, span),), backwards="backwards" in request.node.name)
    match = Match("copy", 1, 1, 0.9, span, span, alignment=alignment if aligned else None)
    assert pairs.look_at(match, views, fingerprints, doubt).outcome == outcome
    assert max(seconds) == pytest.approx(span[1] if whole else pairs.GLANCE_SECONDS)
