"""Which of a scan's lists a user should take."""

from pathlib import Path

from lineage_audit.report.model import Report


def cleaned_lists(report: Report, folder: Path, held_out: bool) -> list[Path]:
    """For each held-out split the clips to keep, or for each train split those to drop, if there are any.

    Clips to keep come in the form that the user's loader takes, if that is one file.
    """
    found = {path.stem: path for path in folder.iterdir() if path.is_file() and not path.is_symlink()}
    verbs = ("keep", "clean") if held_out else ("drop",)
    chosen = (
        next((found[stem] for verb in verbs if (stem := f"{verb}-{side.split}") in found), None)
        for side in report.datasets
        if side.held_out == held_out
    )
    return [path for path in chosen if path and (held_out or path.stat().st_size)]
