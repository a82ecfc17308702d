"""How long clips are, from their fingerprints."""

from collections.abc import Iterable

from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session


def seconds_of(clips: Iterable[str], side: Catalogue, session: Session) -> dict[str, float]:
    """The longest view of each of these clips that the side has."""
    wanted, seconds = set(clips), dict[str, float]()
    if wanted:
        with Library.open([session.cache_file, *side.files]) as library:
            for entry in side.entries:
                if entry.clip in wanted:
                    length = round(library.once(entry.key).duration, 3)
                    seconds[entry.clip] = max(length, seconds.get(entry.clip, 0))
    return seconds
