"""Marks findings with their clips' content, so that what is said of a pair holds only for that content."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.report.findings import Finding, Link
from lineage_audit.runtime.store import key_of

# Enough to tell a clip from the one that had its name before.
DIGEST_LENGTH = 12


def digest_of(keys: Sequence[str]) -> str:
    """Of a clip, from the keys of its views in the order of their cameras' names."""
    return key_of(*keys)[:DIGEST_LENGTH]


def with_digests(findings: Sequence[Finding], sides: Sequence[Catalogue]) -> list[Finding]:
    """Links get their dataset's name too. Findings that have no links are left as they are."""
    named = {name for finding in findings for link in finding.links for name in (finding.test, link.train)}
    keys = defaultdict(list)
    for side in sides:
        for entry in side.entries:
            if entry.clip in named:
                keys[side.split, entry.clip].append(entry.key)
    digests = {clip: digest_of(found) for clip, found in keys.items()}

    names = {side.split: side.name for side in sides}

    def marked(links: Sequence[Link]) -> tuple[Link, ...]:
        return tuple(
            replace(
                link,
                train_digest=digests[link.train_split, link.train],
                train_dataset=names[link.train_split],
            )
            for link in links
        )

    return [
        replace(
            f,
            digest=digests[f.split, f.test],
            matches=marked(f.matches),
            others=marked(f.others),
            train_dataset=names.get(f.train_split or ""),
        )
        if f.matches or f.others
        else f
        for f in findings
    ]
