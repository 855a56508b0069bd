"""Tacview's ACMI 2.2: a line for each change, in time order."""

import heapq
import re
from collections.abc import Iterator
from operator import itemgetter

from ...common.times import to_s
from ...model.frames import name_on_map
from ..database import position
from ..history import Lifetime
from ..reading import Run
from .common import colour_names, date_text

_TYPE_BY_KIND = {
    "escort": "Sea+Watercraft+Warship",
    "helicopter": "Air+Rotorcraft",
    "tank": "Ground+Heavy+Armor+Vehicle+Tank",
    "armour": "Ground+Heavy+Armor+Vehicle",
    "infantry": "Ground+Light+Human+Infantry",
    "marine": "Ground+Light+Human+Infantry",
    "torpedo": "Weapon+Torpedo",
    "missile": "Weapon+Missile",
    "rocket": "Weapon+Rocket",
    "shell": "Projectile+Shell",
    "projectile": "Weapon+Projectile",
}
_TYPE_BY_DOMAIN = {
    "land": "Ground+Vehicle",
    "surface": "Sea+Watercraft",
    "subsurface": "Sea+Watercraft+Submarine",
    "air": "Air+FixedWing",
}
_SHOWN_EVENTS = ("fire", "detonation", "destroyed", "order", "fire_mission")
# A backslash or line break would join or split lines, and a bar separates an event's fields.
_STRUCTURE = re.compile(r"[\x00-\x1f\\|\x85\u2028\u2029]")

Timed = tuple[float, str]


def _text(value: str) -> str:
    return _STRUCTURE.sub(" ", value).replace(",", "\\,")


def _introduction(life: Lifetime) -> str:
    described = life.description
    return (
        f",Type={_TYPE_BY_KIND.get(described.kind) or _TYPE_BY_DOMAIN[described.domain]}"
        f",Name={_text(described.kind)},CallSign={_text(described.id)},Pilot={_text(name_on_map(described))}"
    )


def _movements(run: Run, lives: list[Lifetime]) -> Iterator[Timed]:
    colours = colour_names(run)
    by_number = {life.number: life for life in lives}
    healths: dict[int, float] = {}
    sides: dict[int, str] = {}
    for page in run.database.stream(
        "SELECT sim_time, life, side, geom, roll_deg, pitch_deg, heading_deg, health FROM entity_states "
        "WHERE run_id = ? ORDER BY sim_time, id",
        run.id,
    ):
        for seconds, number, side, point, roll_deg, pitch_deg, heading_deg, health in page:
            life = by_number.get(number)
            if life is None or (life.removed_s is not None and seconds > life.removed_s):
                continue
            lon, lat, alt_m = position(point)
            line = f"{number:x},T={lon:.7f}|{lat:.7f}|{alt_m:.2f}|{roll_deg:.1f}|{pitch_deg:.1f}|{heading_deg:.1f}"
            if number not in healths:
                line += _introduction(life)
            if side != sides.get(number):
                line += f",Coalition={_text(side)},Color={colours.get(side, 'Yellow')}"
            if health != healths.get(number):
                line += f",Health={health:.3f}"
                if health <= 0:
                    line += f"\n0,Event=Destroyed|{number:x}|"
            healths[number], sides[number] = health, side
            yield seconds, line


def whole_run(run: Run) -> Iterator[str]:
    yield f"\ufeffFileType=text/acmi/tacview\nFileVersion=2.2\n0,ReferenceTime={date_text(run, 0)}\n"
    yield f"0,DataSource=Warclock\n0,Title={_text(run.name)}\n"
    lives = run.lifetimes()
    removals = sorted((life.removed_s, f"-{life.number:x}") for life in lives if life.removed_s is not None)
    messages = (
        (to_s(event.time_us), f"0,Event=Message|{_text(event.text or event.kind)}")
        for event in run.events(_SHOWN_EVENTS)
    )
    frame_s = None
    for seconds, line in heapq.merge(_movements(run, lives), messages, removals, key=itemgetter(0)):
        if seconds != frame_s:
            frame_s = seconds
            yield f"#{seconds:.6f}".rstrip("0").rstrip(".") + "\n"
        yield line + "\n"
