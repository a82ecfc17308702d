"""Trains, branches and scores the network."""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.studies.footage import OBSERVED_FRAMES, Footage

try:
    import torch
except ModuleNotFoundError as error:
    raise AuditError("this study needs torch; install lineage-audit's `study` extra") from error

from lineage_audit.studies.network import ConvLSTM

HEAD_RATE = 1e-3
# The small convolutional layers bear, and need, longer steps than the head.
BODY_RATE = 6e-3
WARM_UP_UPDATES = 20
GRADIENT_LIMIT = 1.0
PREDICTION_BATCH = 64


class Update(NamedTuple):
    rows: np.ndarray
    """The clips of one batch."""
    rate: float
    """A share of the full learning rates."""


def choose_device(name: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, found in present.items() if found)
    if not present.get(name):
        raise AuditError(f"device {name} is not available; use auto or cpu")
    return name


def shuffled_batches(clips: int, updates: int, batch: int, rng: np.random.Generator) -> np.ndarray:
    """(update, position) rows, going through all the clips before any comes again."""
    epochs = [rng.permutation(clips) for _ in range(-(-updates * batch // clips))]
    return np.concatenate(epochs)[: updates * batch].reshape(updates, batch)


def schedule(batches: np.ndarray, peak: float = 1.0) -> list[Update]:
    """A warm-up, a plateau at `peak`, then half of the run falling to zero."""
    return [
        Update(rows, peak * min((done + 1) / WARM_UP_UPDATES, 1, 2 * (1 - done / len(batches))))
        for done, rows in enumerate(batches)
    ]


class Learner:
    """A network and its optimiser. Nothing in training is random but the first weights."""

    def __init__(self, seed: int, device: str) -> None:
        # Sums are ordered by thread, so only a fixed count repeats on a machine with more or fewer cores.
        torch.set_num_threads(1)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = ConvLSTM().to(device)
        self.device = device
        body = [weight for name, weight in self.network.named_parameters() if not name.startswith("head.")]
        groups = [{"params": body}, {"params": list(self.network.head.parameters())}]
        self.optimiser = torch.optim.Adam(groups, fused=True)

    @property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in self.network.parameters())

    def branch(self) -> "Learner":
        """A copy that shares nothing, with the same weights and optimiser state."""
        return copy.deepcopy(self)

    def train(self, footage: Footage, updates: Iterable[Update]) -> None:
        frames = torch.as_tensor(footage.frames, device=self.device)
        centres = torch.as_tensor(footage.picture_centres(), dtype=torch.float32, device=self.device)
        for rows, rate in updates:
            for group, full in zip(self.optimiser.param_groups, (BODY_RATE, HEAD_RATE), strict=True):
                group["lr"] = full * rate
            batch = torch.as_tensor(rows, device=self.device)
            misses = (self.network(frames[batch]) - centres[batch]).norm(dim=-1)
            self.optimiser.zero_grad()
            # Locating the discs in the observed frames is taught too; only the future is ever scored.
            (misses[:, :OBSERVED_FRAMES].mean() + misses[:, OBSERVED_FRAMES:].mean()).backward()
            # A skipped update would leave one branch behind the others, so a bad one stops the run.
            if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT).isfinite():
                raise AuditError("training diverged: a gradient is not finite; try another --seed")
            self.optimiser.step()

    @torch.no_grad()
    def errors(self, footage: Footage) -> np.ndarray:
        """Each clip's error over the future frames, in arena widths."""
        batches = torch.as_tensor(footage.frames).split(PREDICTION_BATCH)
        predicted = torch.cat([self.network(batch.to(self.device)).cpu() for batch in batches])
        return footage.errors(predicted[:, OBSERVED_FRAMES:].numpy())
