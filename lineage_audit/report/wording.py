"""The sentences that the terminal, the page and the summary share."""

from lineage_audit.report.gate import DEFAULT_GATE
from lineage_audit.report.model import EXIT_STATUS, Report

MEANINGS = {
    "exact": "the same bytes or pixels as a train clip",
    "copy": "the same footage, re-encoded or edited",
    "rerender": "the same event in another look or from another camera",
    "nearby": "a separate event that closely resembles one in train",
    "same-scene": "the same camera and setting, a different event",
    "independent": "nothing like it in train",
}
BLIND_SPOTS = (
    "Data that was not given to it, such as a pretraining set, and leaks through sound, text or labels.",
    "Many rerenders from a very different camera, and matches that are very brief or cropped very tightly.",
    "Rerenders of clips in which nothing moves, and events so simple that separate ones look the same.",
    "The rate bounds false flags, not misses: a clean verdict is evidence, not proof.",
)


def meanings(report: Report) -> dict[str, str]:
    if not report.is_self_scan:
        return MEANINGS
    return {
        kind: text.replace("a train clip", "another clip").replace("in train", "in the dataset")
        for kind, text in MEANINGS.items()
    }


def headline(report: Report) -> str:
    verdict, clips, flagged = report.verdict, len(report.clips), len(report.flagged)
    if verdict == "contaminated":
        alone = report.is_self_scan
        where = "that another clip shows too" if alone else "that is already in train"
        subject = f"{flagged:,} of {clips:,} {'' if alone else 'test '}clips ({flagged / clips:.1%})"
        return f"{subject} {'shows' if flagged == 1 else 'show'} an event {where}."
    found = f"No leak beyond chance among {clips:,} checked clip{'s' * (clips != 1)}"
    if verdict == "incomplete":
        return f"{found}, but {len(report.unchecked):,} could not be read in full."
    return f"{found}."


def chance_sentence(rate: float, clips: int, flagged: int) -> str:
    return (
        f"At a false-removal rate of {percent(rate)}, chance alone flags up to about "
        f"{rate * clips:,.1f} of this many; this scan flagged {flagged:,}."
    )


def label(report: Report) -> str:
    """The verdict, unless the gate fails on leaks that the verdict does not count."""
    stricter = report.verdict != "contaminated" and report.exit_status == EXIT_STATUS["contaminated"]
    return "failed" if stricter else report.verdict


def gate_sentence(report: Report, names: bool = True) -> str:
    """Why the gate passes or fails. Empty if the verdict says it all. `names` allows an example."""
    gate, accepted = report.gate, sum(f.accepted for f in report.clips if report.gate.counts(f))
    if gate == DEFAULT_GATE and not accepted and report.exit_status == EXIT_STATUS[report.verdict]:
        return ""
    if failures := report.failures:
        reasons = failures if names else [failure.partition(";")[0] for failure in failures]
        return f"The gate fails with exit status {report.exit_status}: {'; '.join(reasons)}."
    allowed = [f"up to {percent(gate.max_leaked)} leaked clips"] * bool(gate.max_leaked)
    allowed += [f"up to {percent(gate.max_unchecked)} unchecked clips"] * bool(gate.max_unchecked)
    allowed += [count(accepted, "accepted finding")] * bool(accepted)
    return f"The gate passes, since it allows {' and '.join(allowed)}." if allowed else "The gate passes."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    return f"{share * 100:g}%"
