"""One block: train a starting model, branch it four ways, and score all five on every test clip."""

from lineage_audit.studies.exposure import design
from lineage_audit.studies.footage import film
from lineage_audit.studies.outcome import Progress, silently
from lineage_audit.studies.training import Learner, schedule, shuffled_batches

# A ten-thousandth of a typical error, which keeps a block's file small.
DECIMALS = 6


def run_block(settings: design.Settings, block: int, device: str, progress: Progress = silently) -> dict:
    """Each clip's error, by model and test set, and the checksums of the videos scored."""
    cast = design.cast(settings, block)
    rng = design.generator(settings, block, "training")
    pool = film(progress(cast.pool, "Filming"))

    start = Learner(int(rng.integers(2**63)), device)
    batches = shuffled_batches(settings.pool, settings.updates, design.BATCH, rng)
    start.train(pool, progress(schedule(batches), "Starting model"))

    models = {design.CHECKPOINT: start}
    updates = schedule(design.branch_batches(settings, rng), design.BRANCH_RATE)
    for name, shots in cast.branches.items():
        models[name] = start.branch()
        models[name].train(pool + film(shots), progress(updates, f"Branch: {name}"))

    tests = {name: film(cast.tests[name]) for name in progress(list(cast.tests), "Test sets")}
    errors = {
        name: {test: model.errors(footage).round(DECIMALS) for test, footage in tests.items()}
        for name, model in models.items()
    }
    checksums = {test: footage.checksums for test, footage in tests.items()}
    return {"device": device, "errors": errors, "checksums": checksums}
