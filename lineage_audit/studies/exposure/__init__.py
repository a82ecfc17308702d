"""If a model trained on an event, how much of its score on a new rendering of that event is memory?"""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from lineage_audit.simulate import NEARBY
from lineage_audit.studies.exposure import design, detection, figures, findings, misses, tables
from lineage_audit.studies.exposure.design import Settings
from lineage_audit.studies.outcome import Outcome, Progress, StudyFolder, silently

RULES = {**findings.RULES, **misses.RULES, "nearby": asdict(NEARBY), "kinds": design.KINDS}
NOT_TRAINED_ON = ("blocks", "detectors", "false_removal_rate", "searched")


def run(settings: Settings, out: Path, device: str = "auto", progress: Progress = silently) -> Outcome:
    from lineage_audit.studies.exposure.block import run_block
    from lineage_audit.studies.training import choose_device

    device = choose_device(device)
    folder = StudyFolder(out, "exposure", settings, RULES, may_change=NOT_TRAINED_ON)
    blocks = [
        folder.step(f"block-{block}", partial(run_block, settings, block, device, progress))
        for block in progress(range(settings.blocks), "Training blocks")
    ]
    errors = findings.gather(blocks)
    scans = detection.scan_blocks(folder, settings, blocks, progress) if settings.detectors else []
    flags = detection.gather(scans)
    check = misses.check_impact(errors, scans, settings) if scans else None

    cells = findings.cells(errors, settings)
    verdicts = [verdict for dose in settings.doses for verdict in findings.verdicts(errors, settings, dose)]
    remainders = misses.remainders(errors, flags, settings)
    with folder.writing() as scratch:
        figures.draw_exposure(scratch / "exposure.png", cells, settings)
        figures.draw_misses(scratch / "misses.png", remainders)
    results = {
        "devices": sorted({block["device"] for block in blocks}),
        "clean_error": findings.clean_error(errors, misses.LEAKY_MODEL),
        "verdicts": verdicts,
        "cells": cells,
        "false_removals": {name: flagged["independent"].mean() for name, flagged in flags.items()},
        "remainders": remainders,
        "impact_check": check,
    }
    shown = tables.exposure_tables(cells, settings) + tables.miss_tables(remainders, flags, settings)
    shown += [tables.impact_table(check)] if check else []
    sentences = [
        *(f"Seen {v.dose} times: {v.finding} ({v.reading})." for v in verdicts),
        *tables.miss_findings(remainders, flags),
        "Open: whether any of this holds for generated video. Every clip here is simulated.",
    ]
    return folder.finish(Outcome(results, shown, sentences))
