"""The close look: decodes the doubtful and the flagged pairs again, and asks the pixels.

It marks a match as a verified copy, with its alignment, or takes back a wrong claim of one.
"""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from lineage_audit.datasets import View
from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.interface import Match
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of
from lineage_audit.scanning.close_look.amending import amended
from lineage_audit.scanning.close_look.doubts import Doubts
from lineage_audit.scanning.close_look.pairs import Pair, look_at
from lineage_audit.scanning.evidence import Evidence
from lineage_audit.scanning.rounds import code_digest

Window = tuple[str, int]
"""A test key, and the number of a window."""


def look_closely(
    evidence: Mapping[str, Sequence[Evidence]],
    identical: Sequence[str],
    views: Mapping[str, View],
    library: Library,
    session: Session,
    crowded: bool = False,
) -> dict[str, list[Evidence]]:
    """The evidence by test key, amended. `views` lacks the keys whose videos are not at hand.

    The matches of the `identical` detectors need no look. `crowded` is as for `Doubts`.
    """
    windows: dict[Window, list[Evidence]] = {}
    result: dict[str, list[Evidence]] = {key: [] for key in evidence}
    for key, items in evidence.items():
        for item in items:
            if item.detector in identical:
                result[key].append(item)
            else:
                windows.setdefault((key, item.window), []).append(item)
    doubts = {window: Doubts.of(items, crowded) for window, items in windows.items()}
    for (key, _), each in doubts.items():
        exact = {key, *(match.train for item in result[key] for match in item.matches)}
        each.waiting = [m for m in each.waiting if key in views and m.train in views and m.train not in exact]

    while asked := [(window, match) for window, each in doubts.items() for match in each.take()]:
        pairs = {
            _name(key, match): Pair.of(
                match, (views[key], views[match.train]), (library[key], library[match.train])
            )
            for (key, _), match in asked
        }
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


def _verdicts(pairs: Mapping[str, Pair], session: Session) -> Iterator[tuple[str, Verdict]]:
    tasks = []
    for name, pair in pairs.items():
        if (known := session.cache.get_json(name)) is None:
            tasks.append((name, pair))
        else:
            yield name, msgspec.convert(known, Verdict)
    for (name, _), verdict in session.each("Looking closely", _look, tasks):
        if verdict:
            session.cache.put_json([(name, msgspec.to_builtins(verdict, enc_hook=float))])
            yield name, verdict


def _look(task: tuple[str, Pair]) -> Verdict | None:
    return look_at(task[1])
