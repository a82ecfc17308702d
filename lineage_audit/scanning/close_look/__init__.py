"""The close look: decodes the doubtful and the flagged pairs again, and asks the pixels.

It marks a match as a verified copy, with its alignment, or takes back a wrong claim of one.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from lineage_audit.datasets import View
from lineage_audit.detectors.alignment import Alignment, Piece, Span
from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Match
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of
from lineage_audit.scanning.close_look.amending import amended
from lineage_audit.scanning.close_look.doubts import Doubts
from lineage_audit.scanning.close_look.pairs import Pair, Stretch, look_at
from lineage_audit.scanning.evidence import Evidence
from lineage_audit.scanning.rounds import code_digest

# Decoded on either side of a match: enough to mend its ends, and to see whether the two then part or cut.
MARGIN_SECONDS = 2.5
MARGIN_SHARE = 0.25

Window = tuple[str, int]
"""A test key, and the number of a window."""


def look_closely(
    evidence: Mapping[str, Sequence[Evidence]],
    identical: Sequence[str],
    views: Mapping[str, View],
    library: Library,
    session: Session,
) -> dict[str, list[Evidence]]:
    """The evidence by test key, amended. `views` lacks the keys whose videos are not at hand.

    The matches of the `identical` detectors need no look.
    """
    windows: dict[Window, list[Evidence]] = {}
    result: dict[str, list[Evidence]] = {key: [] for key in evidence}
    for key, items in evidence.items():
        for item in items:
            (
                result[key] if item.detector in identical else windows.setdefault((key, item.window), [])
            ).append(item)
    doubts = {window: Doubts.of(items) for window, items in windows.items()}
    for (key, _), each in doubts.items():
        exact = {key, *(match.train for item in result[key] for match in item.matches)}
        each.waiting = [m for m in each.waiting if key in views and m.train in views and m.train not in exact]

    while asked := [(window, match) for window, each in doubts.items() for match in each.take()]:
        pairs = {_name(key, match): _pair(key, match, views, library) for (key, _), match in asked}
        verdicts = dict(_verdicts(pairs, session))
        for window, match in asked:
            if verdict := verdicts.get(_name(window[0], match)):
                doubts[window].settle(match.train, verdict)

    for window, items in windows.items():
        result[window[0]] += amended(items, doubts[window].verdicts, views if window[0] in views else {})
    return result


def _name(test: str, match: Match) -> str:
    """In the cache."""
    asked = msgspec.to_builtins((match.test_span, match.train_span, match.alignment), enc_hook=float)
    return key_of("close look", code_digest(), test, match.train, repr(asked))


def _pair(test: str, match: Match, views: Mapping[str, View], library: Library) -> Pair:
    ours, theirs = library[test], library[match.train]
    stretches = (
        _stretch(views[test], ours, match.test_span),
        _stretch(views[match.train], theirs, match.train_span),
    )
    hint = match.alignment or Alignment((Piece(match.test_span, match.train_span),))
    return Pair(*stretches, hint, min(_objects(ours), _objects(theirs)))


def _objects(view: Fingerprint) -> int:
    return len(view.arrays[TRACKS.name]["radii"][0]) if view.is_tracked else 0


def _stretch(view: View, fingerprint: Fingerprint, span: Span) -> Stretch:
    margin = max(MARGIN_SECONDS, MARGIN_SHARE * (span[1] - span[0]))
    first, last = fingerprint.span
    return Stretch(view, (max(first, span[0] - margin), min(last, span[1] + margin)), (first, last))


def _verdicts(pairs: Mapping[str, Pair], session: Session) -> Iterator[tuple[str, Verdict]]:
    tasks: deque[tuple[str, Pair]] = deque()
    for name, pair in pairs.items():
        if (known := session.cache.get_json(name)) is None:
            tasks.append((name, pair))
        else:
            yield name, msgspec.convert(known, Verdict)
    with session.bar("Looking closely", len(tasks)) as advance:
        for (name, _), verdict in session.workers.run(_look, tasks):
            advance(1)
            if verdict:
                session.cache.put_json([(name, msgspec.to_builtins(verdict))])
                yield name, verdict


def _look(task: tuple[str, Pair]) -> Verdict | None:
    return look_at(task[1])
