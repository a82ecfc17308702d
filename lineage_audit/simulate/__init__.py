"""Clips of known lineage. States come first and pixels second, so one event can take any number of looks.

rng = numpy.random.default_rng(0)
event = Billiards().draw(rng)
look = draw_look(rng, "recoloured+rotated")
encode(render(event, look, size=128), Path("clip.mp4"), look.crf)
"""

from lineage_audit.simulate.camera import Camera
from lineage_audit.simulate.corridor import Corridor
from lineage_audit.simulate.encoding import encode
from lineage_audit.simulate.events import Event
from lineage_audit.simulate.lineage import WORLDS, Planned, Settings, plan
from lineage_audit.simulate.looks import KINDS, PLAIN, Look, draw_look, kinds_for
from lineage_audit.simulate.records import Lineage, TrueStates, read_lineage, read_states
from lineage_audit.simulate.rendering import Sensed, render, sense
from lineage_audit.simulate.splits import find_backgrounds, write_split
from lineage_audit.simulate.worlds import NEARBY, Balls, Billiards, Collision, NearbyRule, World

__all__ = [
    "KINDS",
    "NEARBY",
    "PLAIN",
    "WORLDS",
    "Balls",
    "Billiards",
    "Camera",
    "Collision",
    "Corridor",
    "Event",
    "Lineage",
    "Look",
    "NearbyRule",
    "Planned",
    "Sensed",
    "Settings",
    "TrueStates",
    "World",
    "draw_look",
    "encode",
    "find_backgrounds",
    "kinds_for",
    "plan",
    "read_lineage",
    "read_states",
    "render",
    "sense",
    "write_split",
]
