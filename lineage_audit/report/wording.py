"""The sentences that the terminal, the page and the summary share."""

from lineage_audit.detectors.alignment import Alignment
from lineage_audit.report import scenes
from lineage_audit.report.gate import DEFAULT_GATE
from lineage_audit.report.model import EXIT_STATUS, Report

MEANINGS = {
    "exact": "the same bytes or pixels as a train clip",
    "copy": "the same footage, re-encoded or edited",
    "rerender": "the same event in another look or from another camera",
    "same-group": "declared to be in one group with a train clip",
    "nearby": "a separate event that closely resembles one in train",
    "same-scene": "the same set-up or source video, a different event",
    "independent": "nothing like it in train",
}
# A crop or a change of speed smaller than this share may be the fit's own error.
UNNOTICED = 0.05
BLIND_SPOTS = (
    "Data that was not given to it, such as a pretraining set, and leaks through sound, text or labels.",
    "Many rerenders from a very different camera, and matches that are very brief or cropped very tightly.",
    "Rerenders of clips in which nothing moves, and events so simple that separate ones look the same.",
    "The rate bounds false flags, not misses: a clean verdict is evidence, not proof.",
)


def meanings(report: Report) -> dict[str, str]:
    """Of the relationships that this report can hold."""
    grouped = bool(report.groups or report.counts["same-group"])
    found = {kind: text for kind, text in MEANINGS.items() if grouped or kind != "same-group"}
    if not report.is_self_scan:
        return found
    return {
        kind: text.replace("a train clip", "another clip").replace("in train", "in the dataset")
        for kind, text in found.items()
    }


def headline(report: Report) -> str:
    if not (quick := report.settings.get("quick")):
        return _outcome(report)
    short = f" {count(quick['shorter_clips'], 'test clip')} could lie unseen in such a gap."
    return (
        f"{_outcome(report)} This quick scan looked only for copies that hold one of train's key frames, "
        f"and those are up to {quick['longest_gap']:g} s apart.{short * bool(quick['shorter_clips'])} "
        "It did not look for rerenders, other cameras, shared scenes or recorded states."
    )


def _outcome(report: Report) -> str:
    verdict, clips, flagged = report.verdict, len(report.clips), len(report.flagged)
    if verdict == "contaminated" and (kinds := _besides_events(report)):
        leaks = flagged + sum(finding.tells_label and not finding.flagged for finding in report.clips)
        return (
            f"{leaks:,} of {clips:,} test clips ({leaks / clips:.1%}) share an event or {kinds} with train."
        )
    if verdict == "contaminated":
        alone = report.is_self_scan
        where = "that another clip shows too" if alone else "that is already in train"
        subject = f"{flagged:,} of {clips:,} {'' if alone else 'test '}clips ({flagged / clips:.1%})"
        return f"{subject} {'shows' if flagged == 1 else 'show'} an event {where}."
    sought = "copy" if "quick" in report.settings else "leak"
    found = f"No {sought}{' beyond chance' * bool(flagged)} was found among {count(clips, 'checked clip')}"
    if verdict == "incomplete":
        return f"{found}, but {len(report.unchecked):,} could not be checked."
    return f"{found}."


def _besides_events(report: Report) -> str:
    kinds = ["a declared group"] * bool(report.groups)
    return " or ".join(kinds + ["a scene"] * any(finding.tells_label for finding in report.clips))


def scene_sentences(report: Report) -> list[str]:
    return scenes.sentences(report.scenes, report.is_self_scan)


def chance_sentence(report: Report) -> str:
    rate, flagged = report.false_removal_rate, len(report.flagged)
    sentence = f"At a false-removal rate of {percent(rate)}, "
    if (mistakes := rate * len(report.clips)) < 1:
        sentence += "fewer than one of these clips should be flagged by mistake."
    else:
        sentence += f"up to about {mistakes:,.0f} of these clips may be flagged by mistake."
    if flagged and report.verdict != "contaminated":
        sentence += f" That can explain the {count(flagged, 'flag')} here."
    return sentence


def is_leaking(report: Report) -> bool:
    """Whether there are clips to remove, by the verdict or by the gate."""
    return label(report) in ("contaminated", "failed")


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


def changes(alignment: Alignment | None) -> str:
    """How a copy differs from its source, such as "cropped to 56%, mirrored"."""
    if alignment is None:
        return ""
    kept, filled = ((b[2] - b[0]) * (b[3] - b[1]) for b in (alignment.train_box, alignment.test_box))
    said = {
        f"cropped to {kept:.0%}": kept < 1 - UNNOTICED,
        f"filling {filled:.0%} of the picture": filled < 1 - UNNOTICED,
        "mirrored": alignment.mirrored,
        f"turned {alignment.turn}°": alignment.turn,
        f"{alignment.speed:.2g}× as fast": abs(alignment.speed - 1) > UNNOTICED,
        "backwards": alignment.backwards,
        f"in {len(alignment.pieces)} pieces": len(alignment.pieces) > 1,
    }
    return ", ".join(words for words, holds in said.items() if holds)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    return f"{share * 100:g}%"
