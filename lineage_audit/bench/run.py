"""A whole benchmark, from a labelled split to a result for each method."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lineage_audit.audit import choose_detectors
from lineage_audit.bench import calibrating, methods, outside, states
from lineage_audit.bench.methods import Answers, Claims
from lineage_audit.bench.metrics import measure
from lineage_audit.bench.results import COMBINED, LABEL_FREE, TRUE_STATES, Benchmark
from lineage_audit.bench.splits import Searched, Split, search
from lineage_audit.calibration.model import Calibration
from lineage_audit.datasets import DEFAULT_OPTIONS, ReadOptions
from lineage_audit.detectors.interface import Detector
from lineage_audit.detectors.registry import GROUPS, groups_of, in_groups, reads_frames
from lineage_audit.errors import AuditError
from lineage_audit.report.model import check_rate
from lineage_audit.runtime.outputs import OutputFolder
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.simulate.splits import DEVELOPMENT


def bench(
    split: str | Path,
    development: str | Path | None = None,
    *,
    halves: bool = False,
    calibration: str | Path | None = None,
    false_removal_rate: float = 0.01,
    detectors: str | Iterable[str] = GROUPS,
    scores: Sequence[str | Path] = (),
    development_scores: Sequence[str | Path] = (),
    matchers: Sequence[str] | Mapping[str, outside.Matcher] = (),
    out: str | Path | None = None,
    cache: str | Path | None = None,
    workers: int | None = None,
    read_options: ReadOptions = DEFAULT_OPTIONS,
    progress: bool = False,
) -> Benchmark:
    """Score each detector, and any `scores` tables and `matchers`, at one false-removal rate.

    Thresholds come from `development` (by default the folder of that name in `split`), from a `calibration`
    file or, with `halves`, from the other half of the split's families. Only `out` is written to.
    """
    inputs = [calibration, *scores, *development_scores]
    folder = None if out is None else OutputFolder(out, "bench", inputs)
    check_rate(false_removal_rate)
    chosen = choose_detectors(detectors)
    groups = groups_of(chosen)
    if (development is not None) + halves + (calibration is not None) > 1:
        raise AuditError("give only one of --development, --halves and --calibration")
    if calibration is not None and (scores or matchers):
        raise AuditError(
            "a calibration file has no threshold for your own detector; use --development or --halves"
        )
    splits = [Split.open(split, read_options)]
    if not any(label.leaks for label in splits[0].truth.values()):
        raise AuditError(
            f"{Path(split) / 'truth.csv'}: no clip is exact, a copy or a rerender, so none can be found"
        )
    given = None
    if calibration is not None:
        given = Calibration.load(calibration)
        if given.development is None:
            raise AuditError(
                f"{calibration}: has no development clips; make one with `lineage-audit calibrate`"
            )
        calibrating.refuse_shared_names(splits[0], given.development.families, calibration)
    elif not halves:
        splits.append(Split.open(development or _own_development(Path(split)), read_options))
        calibrating.refuse_shared_names(splits[0], splits[1].family_names(), splits[1].folder)
    roots = [root for each in splits for root in each.roots]
    if folder:
        folder.prepare(roots)
    claims = _outside_claims(splits, scores, development_scores, matchers)
    if given is None and all(map(states.has_states, splits)):
        claims = {TRUE_STATES: [states.match_states(each) for each in splits]} | claims

    def job(session: Session) -> list[Searched]:
        return [search(each, chosen, session) for each in splits]

    searched = run_job(job, roots, cache, workers, progress=progress)
    evaluated = searched[0]
    if halves:
        first, second = evaluated.halves()
        folds, source = [(second, first), (first, second)], "the other half of the split's families"
    else:
        folds, source = [(part, evaluated) for part in searched[1:]], str(calibration or splits[1].folder)
    calibrated = [(given, evaluated)] if given else [(calibrating.fit(d, chosen), part) for d, part in folds]
    for fitted, part in calibrated:
        assert fitted.development is not None
        calibrating.refuse_shared_contents(part, fitted.development.contents, source)

    answers = _detectors(groups, calibrated, evaluated, false_removal_rate)
    for name, found in claims.items():
        answers[name] = methods.of_claims(found[0], found[-1], folds, false_removal_rate)
    results = {name: measure(each, evaluated, false_removal_rate) for name, each in answers.items()}
    notes = [note for part in searched for note in part.notes + calibrating.suspects(part)]
    benchmark = Benchmark(str(split), source, false_removal_rate, results, notes)
    if folder:
        with folder.writing(last="bench.json") as scratch:
            benchmark.save(scratch)
    return benchmark


def _own_development(split: Path) -> Path:
    if not (split / DEVELOPMENT).is_dir():
        raise AuditError(
            f"{split}: has no {DEVELOPMENT}/ to take thresholds from; name one with --development, "
            "or add --halves to score each half of the families with thresholds from the other"
        )
    return split / DEVELOPMENT


def _outside_claims(
    splits: Sequence[Split],
    scores: Sequence[str | Path],
    development_scores: Sequence[str | Path],
    matchers: Sequence[str] | Mapping[str, outside.Matcher],
) -> dict[str, list[Claims]]:
    """By method, then for each of the splits."""
    if len(development_scores) != len(scores) * (len(splits) - 1):
        raise AuditError(
            "each --scores needs a --development-scores, in the same order, to set its threshold; "
            "with --halves it needs none"
        )
    names = [*(Path(path).stem for path in scores), *matchers]
    for at, name in enumerate(names):
        if name in (*GROUPS, COMBINED, LABEL_FREE, TRUE_STATES, *names[:at]):
            raise AuditError(f"two methods are called {name}; rename its file or entry point")
    if not isinstance(matchers, Mapping):
        matchers = {name: outside.load_matcher(name) for name in matchers}
    claims = {}
    for at, name in enumerate(names[: len(scores)]):
        tables = [scores[at], *development_scores[at : at + 1]]
        claims[name] = [outside.read_claims(Path(t), split) for t, split in zip(tables, splits, strict=True)]
    return claims | {n: [outside.run_matcher(n, m, split) for split in splits] for n, m in matchers.items()}


def _detectors(
    groups: Sequence[str],
    calibrated: Sequence[tuple[Calibration, Searched]],
    evaluated: Searched,
    rate: float,
) -> dict[str, Answers]:
    # Most datasets record no states, and a row of zeros would read as a failure.
    def idle(detectors: list[Detector]) -> bool:
        return not any(map(reads_frames, detectors)) and not any(evaluated.seen_by(detectors).clips.values())

    rows = {group: [group] for group in groups if len(groups) == 1 or not idle(in_groups([group]))}
    rows |= {COMBINED: list(groups)} if len(rows) > 1 else {}
    answers = {row: methods.of_detectors(in_groups(chosen), calibrated, rate) for row, chosen in rows.items()}
    unaided = [(Calibration.shipped(), evaluated)]
    return answers | {LABEL_FREE: methods.of_detectors(in_groups(groups), unaided, rate)}
