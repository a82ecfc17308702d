"""A ConvLSTM that watches a few RGB frames and predicts where two discs go next."""

import torch
from torch import Tensor, nn

from lineage_audit.studies.footage import DISCS, FUTURE_FRAMES, INPUT_SIZE, OBSERVED_FRAMES

# The recurrence runs on every frame, so it is kept small. The weights are in the head, which runs once.
GRID = INPUT_SIZE // 4
CHANNELS = 16
HEAD_WIDTH = 620

# These bring each layer's inputs and outputs to order one, without which a few hundred updates learn little.
CONTRAST_SCALE = 1 / 64
CHANGE_SCALE = 4.0
CHANGE_FLOOR = 8.0
POSITION_SCALE = 4.0
PATH_SCALE = 20.0
TRAVEL_SCALE = 0.2
VOTE_SHARPNESS = 8.0


class ConvLSTM(nn.Module):
    cells: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(6, CHANNELS, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(CHANNELS, CHANNELS, 4, stride=2, padding=1),
            nn.GroupNorm(1, CHANNELS),
            nn.ReLU(inplace=True),
        )
        self.gates = nn.Conv2d(2 * CHANNELS, 4 * CHANNELS, 3, padding=1)
        self.votes = nn.Conv2d(CHANNELS, 3 * DISCS, 1)
        self.head = nn.Sequential(
            nn.Linear(CHANNELS * GRID**2 + 2 * OBSERVED_FRAMES * DISCS * 2, HEAD_WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(HEAD_WIDTH, HEAD_WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(HEAD_WIDTH, FUTURE_FRAMES * DISCS * 2),
        )
        centres = (torch.arange(GRID) + 0.5) / GRID
        cells = torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
        self.register_buffer("cells", cells.flatten(1), persistent=False)
        # A convolution cannot tell left from right, and the discs differ in nothing else.
        place = torch.cat([(cells - 0.5) * POSITION_SCALE, torch.zeros(CHANNELS - 2, GRID, GRID)])
        self.place = nn.Parameter(place)

    def forward(self, frames: Tensor) -> Tensor:
        """(clip, observed frame, y, x, RGB) uint8 to (clip, every frame, disc, xy) in picture widths."""
        states = self._recur(self.encoder(_normalise(frames)) + self.place, len(frames))
        seen = self._locate(states)
        last = seen[:, -1:]
        summary = (states[-1], (seen - 0.5) * POSITION_SCALE, (seen - last) * PATH_SCALE)
        travel = self.head(torch.cat([part.flatten(1) for part in summary], dim=1))
        return torch.cat([seen, last + TRAVEL_SCALE * travel.view(-1, FUTURE_FRAMES, DISCS, 2)], dim=1)

    def _recur(self, features: Tensor, clips: int) -> list[Tensor]:
        hidden = memory = torch.zeros_like(features[:clips])
        states = []
        for step in features.split(clips):
            write, keep, read, new = self.gates(torch.cat([step, hidden], dim=1)).chunk(4, dim=1)
            memory = (keep + 1).sigmoid() * memory + write.sigmoid() * new.tanh()
            hidden = read.sigmoid() * memory.tanh()
            states.append(hidden)
        return states

    def _locate(self, states: list[Tensor]) -> Tensor:
        """Each cell votes for a point near itself as each disc's centre: (clip, observed frame, disc, xy)."""
        votes = self.votes(torch.cat(states)).reshape(len(states), -1, DISCS, 3, GRID**2).transpose(0, 1)
        weight, offset = votes.split([1, 2], dim=3)
        return ((weight * VOTE_SHARPNESS).softmax(-1) * (self.cells + offset / GRID)).sum(-1)


def _normalise(frames: Tensor) -> Tensor:
    """How far each pixel is from its clip's mean colour, and from its own: (frame × clip, 6, y, x)."""
    pixels = frames.float()
    contrast = (pixels - pixels.mean((1, 2, 3), keepdim=True)).abs() * CONTRAST_SCALE
    change = (pixels - pixels.mean(1, keepdim=True)).abs()
    change = change * (CHANGE_SCALE / (change.amax((1, 2, 3, 4), keepdim=True) + CHANGE_FLOOR))
    return torch.cat([contrast, change], dim=-1).transpose(0, 1).flatten(0, 1).permute(0, 3, 1, 2)
