"""Trains the timing signature on the clips of `benchmarks.staged.varied`, and rewrites its weights.

python -m benchmarks.staged.learn CLIPS

Each step asks which of 24 views, and at which offset, shows the same take as an excerpt from another camera.
Three of the wrong answers are takes of the same task, and others are the right one at an uneven pace.
"""

from pathlib import Path

import click
import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor, nn

from lineage_audit.datasets import open_dataset
from lineage_audit.detectors.change import gaussian_weights, middles
from lineage_audit.detectors.motion.signature import LONGEST, REACHES, TREND, WEIGHTS, embedded, inputs
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.fingerprints.extract import extract
from lineage_audit.fingerprints.packing import pack, unpack

WIDTH, DIMENSIONS, DROPPED = 64, 16, 0.15
TASKS_A_STEP, TAKES, CAMERAS, WARPS = 6, 4, 3, 16
# In ticks: the shortest and longest excerpt, the view that it is sought in, and room for both.
EXCERPT, VIEW, CYCLE = (18, 49), 72, 128

Takes = dict[tuple[int, ...], np.ndarray]
"""The network's inputs, by task, take and camera."""


class Network(nn.Module):
    """What `embedded` computes, for a padded batch, and with noise to train on."""

    def __init__(self, sample: np.ndarray) -> None:
        super().__init__()
        self.mean, self.spread = torch.tensor(sample.mean(axis=0)), torch.tensor(sample.std(axis=0) + 1e-3)
        self.first = nn.Linear(sample.shape[1], WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in REACHES)
        self.last = nn.Linear(WIDTH, DIMENSIONS)
        self.sharpness = nn.Parameter(torch.tensor(0.5))

    def forward(self, rows: Tensor, mask: Tensor) -> Tensor:
        # Real cameras give each cue a level that no simulated one did, and spoil some cues altogether.
        each = torch.ones(len(rows), 1, rows.shape[2])
        rows = (rows - self.mean) / self.spread + 0.1 * torch.randn_like(each)
        hidden, ticks = self.first(rows * nn.functional.dropout(each, DROPPED)), rows.shape[1]
        for layer, reach in zip(self.layers, REACHES, strict=True):
            wide = nn.functional.pad(hidden.relu() * mask, (0, 0, reach, reach))
            hidden = hidden + layer(torch.cat([wide[:, n * reach :][:, :ticks] for n in range(3)], 2))
        out = self.last(hidden.relu())
        near = torch.from_numpy(gaussian_weights(middles(ticks), ticks, TREND))
        out = out - near @ (out * mask) / (near @ mask + 1e-6)
        return out / torch.sqrt(1 + out.square().sum(2, keepdim=True) / LONGEST**2) * mask

    def scores(self, products: Tensor, energies: Tensor, ticks: Tensor) -> Tensor:
        """As the detector's score, but less held back, and as a logit."""
        correlations = (products / torch.sqrt(energies.abs() + 1e-2)).clamp(-1, 1)
        return torch.atanh(0.9 * correlations) * ticks.clamp(0).sqrt() * self.sharpness.exp()


def padded(views: list[np.ndarray]) -> tuple[Tensor, Tensor]:
    rows = nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, views)), batch_first=True)
    lengths = torch.tensor(list(map(len, views)))
    return rows, (torch.arange(rows.shape[1]) < lengths[:, None]).float()[..., None]


def draw(takes: Takes, rng: np.random.Generator) -> tuple[list, list, np.ndarray]:
    """Excerpts, the views of other cameras that hold them, and their offsets there."""
    drawn = []
    for task in rng.choice(len(takes) // (TAKES * CAMERAS), TASKS_A_STEP, replace=False):
        cameras, place, length = rng.permutation(CAMERAS)[:2], rng.random(), rng.integers(*EXCERPT)
        for take in range(TAKES):
            ours, theirs = (takes[task, take, camera] for camera in cameras)
            both = min(len(ours), len(theirs))
            start = int(place * max(0, both - VIEW))
            view = slice(start, min(both, start + VIEW))
            offset = rng.integers(max(1, view.stop - start - length + 1))
            drawn.append((ours[view][offset : offset + length], theirs[view], offset))
    excerpts, views, offsets = zip(*drawn, strict=True)
    return list(excerpts), list(views), np.array(offsets)


def correlated(a: Tensor, b: Tensor) -> Tensor:
    """(a, b, offset) from two (view, tick, d) batches."""
    spectra = torch.fft.rfft(a, CYCLE, dim=1).conj(), torch.fft.rfft(b, CYCLE, dim=1)
    return torch.fft.irfft(torch.einsum("ifd,jfd->ijf", *spectra), CYCLE)


def loss_of(network: Network, takes: Takes, rng: np.random.Generator) -> Tensor:
    excerpts, views, offsets = draw(takes, rng)
    (a, in_a), (b, in_b) = padded(excerpts), padded(views)
    a, b = network(a, in_a), network(b, in_b)
    of_a, of_b = a.square().sum(2, keepdim=True), b.square().sum(2, keepdim=True)
    shared = correlated(in_a, in_b).round()
    logits = network.scores(correlated(a, b), correlated(of_a, in_b) * correlated(in_a, of_b), shared)
    logits = logits.masked_fill(shared < 0.7 * torch.minimum(in_a.sum(1), in_b.sum(1).T)[..., None], -1e4)
    each = torch.arange(len(a))
    right = torch.stack([logits[each, each, (offsets + slip) % CYCLE] for slip in (-1, 0, 1)]).logsumexp(0)

    warps = gaussian_filter1d(rng.normal(size=(len(a), a.shape[1], WARPS)), 6, axis=1, mode="wrap")
    warps = (warps - warps.mean(1, keepdims=True)) / warps.std(1, keepdims=True)
    places = (
        warps * rng.uniform(0.5, 2, (len(a), 1, WARPS)) + np.add.outer(offsets, range(a.shape[1]))[..., None]
    )
    opposite = torch.tensor(places.round()).clamp(0).minimum(in_b.sum(1, keepdim=True) - 1).long()
    energies = (of_b.expand(-1, -1, WARPS).gather(1, opposite) * in_a).sum(1) * of_a.sum(1)
    uneven = network.scores((a @ b.mT).gather(2, opposite).sum(1), energies, in_a.sum(1))
    return (torch.cat([logits.flatten(1), uneven], 1).logsumexp(1) - right).mean()


def train(takes: Takes, steps: int) -> Network:
    rng, _ = np.random.default_rng(0), torch.manual_seed(0)
    network = Network(np.concatenate(list(takes.values())[::7]))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        optimiser.zero_grad()
        (loss := loss_of(network, takes, rng)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    return network


@torch.no_grad()
def save(network: Network, takes: Takes, path: Path) -> None:
    """With a turn of the output, after which a key can keep its first dimensions."""
    first = network.first.weight / network.spread
    weights = {"in": first.T, "in bias": network.first.bias - first @ network.mean}
    for number, layer in enumerate(network.layers):
        weights |= {f"{number}": layer.weight.T.reshape(3, WIDTH, WIDTH), f"{number} bias": layer.bias}
    weights["out"] = network.last.weight.T
    arrays = {name: array.detach().numpy() for name, array in weights.items()}
    ticks = np.concatenate([embedded(given, arrays) for given in list(takes.values())[::13]])
    arrays["turn"] = np.linalg.svd(ticks.T @ ticks).U
    np.savez(path, **{name: array.astype(np.float16) for name, array in arrays.items()})


@click.command(help=__doc__)
@click.argument("clips", type=Path)
@click.option("--steps", default=8000)
def main(clips: Path, steps: int) -> None:
    takes = {}
    for clip in open_dataset(clips).clips:
        view, _ = extract(clip.views[0], lambda **_: None, [MAPS])
        takes[tuple(map(int, Path(clip.id).stem.split("-")))] = inputs(unpack(pack(view)))
    save(train(takes, steps), takes, WEIGHTS)


if __name__ == "__main__":
    main()
