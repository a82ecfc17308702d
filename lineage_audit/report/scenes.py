"""What a report says of scenes, and the sentences that say it."""

from dataclasses import dataclass

from lineage_audit.report.families import Member


@dataclass(frozen=True, slots=True)
class Sharing:
    """How much of one held-out split is in a scene that the other sides have."""

    split: str
    clips: int
    shared: int
    same_label: int
    """Of the shared clips, those whose class is that of the train clip that they are linked to."""
    gives_away: bool
    """Whether knowing the scenes from train tells the labels."""


@dataclass(frozen=True, slots=True)
class Scenes:
    count: int
    """On all sides together. A declared group counts as one."""
    scenes_a_class: float
    """How many scenes the median class effectively spans. 0 without class labels."""
    held_out: list[Sharing]
    members: list[list[Member]]
    """The scenes of several clips that hold a checked one, largest first."""
    allowed: bool = False
    """Whether the scan was told to pass scenes that give labels away."""


def sentences(scenes: Scenes | None, alone: bool) -> list[str]:
    """One line or, where scenes give labels away, three."""
    if scenes is None:
        return ["Scenes were not compared."]
    found = f"There {'is 1 scene' if scenes.count == 1 else f'are {scenes.count:,} scenes'}"
    shares = [(part.split, f"{part.shared / max(part.clips, 1):.0%}") for part in scenes.held_out]
    if alone:
        return [f"{found}, and {shares[0][1]} of the clips share theirs with another clip."]
    where = " and ".join(f"{share} of {split}" for split, share in shares)
    lines = [f"{found}, and {where} is in one that {'train' if len(shares) == 1 else 'another split'} has."]
    if telling := [part for part in scenes.held_out if part.gives_away]:
        right, shared = sum(part.same_label for part in telling), sum(part.shared for part in telling)
        lines.append(
            f"Scenes give the answer away: a class spans about {scenes.scenes_a_class:,.0f} of them, yet "
            f"{right:,} of those {shared:,} clips have the label that their scene has in train."
        )
        lines.append(
            "They count as leaks and leave the clean list. The split command keeps scenes whole, and "
            "--allow-shared-scenes turns this check off."
            if not scenes.allowed
            else "That does not count as a leak here, since shared scenes were allowed."
        )
    return lines
