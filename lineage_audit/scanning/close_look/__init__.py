"""The close look: decodes the doubtful and the flagged pairs again, and asks the pixels.

It marks a match as a verified copy, with its alignment, or takes back a wrong claim of one.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from lineage_audit.datasets import View
from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.interface import Match
from lineage_audit.fingerprints.library import Library, Source
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of
from lineage_audit.scanning.close_look.amending import amended
from lineage_audit.scanning.close_look.doubts import Doubts
from lineage_audit.scanning.close_look.pairs import look_at
from lineage_audit.scanning.evidence import Evidence
from lineage_audit.scanning.rounds import code_digest

Window = tuple[str, int]
"""A test key, and the number of a window."""


class _Pair(NamedTuple):
    test: str
    match: Match
    views: tuple[View, View]
    doubt: bool


def look_closely(
    evidence: Mapping[str, Sequence[Evidence]],
    identical: Sequence[str],
    views: Mapping[str, View],
    source: Source,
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
        pairs = [
            _Pair(key, match, (views[key], views[match.train]), doubts[key, window].is_doubt(match))
            for (key, window), match in asked
        ]
        names = list(map(_name, pairs))
        verdicts = dict(_verdicts(dict(zip(names, pairs, strict=True)), source, session))
        for (window, match), name in zip(asked, names, strict=True):
            if verdict := verdicts.get(name):
                doubts[window].settle(match.train, verdict)

    for window, items in windows.items():
        result[window[0]] += amended(items, doubts[window].verdicts, views if window[0] in views else {})
    return result


def _name(pair: _Pair) -> str:
    """In the cache."""
    match = pair.match
    asked = match.test_span, match.train_span, match.alignment, match.enough, pair.doubt
    spelled = repr(msgspec.to_builtins(asked, enc_hook=float))
    return key_of("close look", code_digest(), pair.test, match.train, spelled)


def _verdicts(pairs: Mapping[str, _Pair], source: Source, session: Session) -> Iterator[tuple[str, Verdict]]:
    tasks = []
    for name, pair in pairs.items():
        if (known := session.cache.get_json(name)) is None:
            tasks.append((name, pair))
        else:
            yield name, msgspec.convert(known, Verdict)
    for batch in session.batches("Looking closely", partial(_look, source), tasks, most=16):
        found = {name: verdict for (name, _), verdict in batch if verdict}
        session.cache.put_json((name, msgspec.to_builtins(found[name], enc_hook=float)) for name in found)
        yield from found.items()


def _look(source: Source, tasks: list[tuple[str, _Pair]]) -> Iterator[Verdict | None]:
    with Library.open(*source) as library:
        for _, (test, match, views, doubt) in tasks:
            yield look_at(match, views, (library[test], library[match.train]), doubt)
