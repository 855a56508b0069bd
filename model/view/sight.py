"""The side filter: turns ground truth into what one viewer may be sent.

``side`` is a player's side, or None for the director. A player's fields are listed one by one, so that
nothing added to the object model reaches a player by default.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np

from ...common.times import to_s
from ..entities import Entity
from ..events import Event
from ..fields import MAX_NAME_LENGTH, PlainMap
from ..frames import Description
from ..game import Side
from ..picture import Entities
from ..turns import turn_seen_by
from .scenery import scenery
from .seen import Affiliation, EntityColumns, PlayerStatus, SeenContact, SeenEvent, SeenPicture
from .sky import spells
from .told import text_for
from .tracks import Track
from .truth import AnyStatus, FederatePanel, Moment, World

MAX_DRAWN = 20_000
MAX_TRAILS = 500
_SHOWN_TO_ALLIES = ("name", "type", "sidc", "task")
_USUAL_SYMBOLS: dict[str, Affiliation] = {"blue": "friend", "red": "hostile", "neutral": "neutral"}


def directors_affiliation(sides: Mapping[str, Side], side: str) -> Affiliation:
    declared = sides.get(side)
    return (declared and declared.symbol) or _USUAL_SYMBOLS.get(side.casefold(), "unknown")


def affiliation(world: World, side: str | None, other: str | None) -> Affiliation:
    """Return the APP-6 standard identity under which a viewer sees another side."""
    if other is None:
        return "unknown"
    if side is None:
        return directors_affiliation(world.sides, other)
    if other == side or world.relations.allied(side, other):
        return "friend"
    return "hostile" if world.relations.hostile(side, other) else "neutral"


def status(whole: AnyStatus, side: str | None) -> AnyStatus | PlayerStatus:
    if side is None:
        return whole
    ended = whole.get("ended")
    seen = PlayerStatus(
        sim_time=whole.get("sim_time"),
        rate=whole.get("rate"),
        paused=whole.get("paused"),
        started=whole.get("started", True),
        ended=bool(ended),
    )
    if turn := whole.get("turn"):
        seen["turn"] = turn_seen_by(turn, side)
    if isinstance(ended, dict) and ended["outcome"] == "finished":
        seen.update({"result": ended["reason"], "scores": whole.get("scores", {})})
        seen["losses"] = whole.get("losses", {})
    elif isinstance(ended, dict):  # It may be resumed, and the scores tell of what the side has not seen.
        seen["stopped"] = True
    return seen


def seen_rows(entities: Entities, sides: Collection[str] | None) -> list[int]:
    described = entities.descriptions
    if sides is None:
        return list(range(len(described)))
    # The hub's own order shows where other sides' entities have come and gone.
    return sorted(
        (row for row, each in enumerate(described) if each.side in sides), key=lambda row: described[row].id
    )


def sidc_of(described: Description) -> str:
    return str(described.attributes.get("sidc") or "")[:30]


def picture(world: World, moment: Moment, tracks: list[Track], side: str | None) -> SeenPicture:
    friends = world.friends(side)
    rows = seen_rows(moment.entities, friends)
    drawn = rows[:: math.ceil(len(rows) / MAX_DRAWN) or 1]
    described = [moment.entities.descriptions[row] for row in drawn]
    index = np.array(drawn, np.intp)
    health = moment.entities.column("health")[index]

    def column(name: str, decimals: int) -> list[float]:
        return moment.entities.column(name)[index].round(decimals).tolist()

    columns: EntityColumns = {
        "id": [each.id for each in described],
        "name": [str(each.attributes.get("name", ""))[:60] for each in described],
        "side": [each.side for each in described],
        "kind": [each.kind for each in described],
        "type": [str(each.attributes.get("type", ""))[:MAX_NAME_LENGTH] for each in described],
        "domain": [each.domain for each in described],
        "sidc": [sidc_of(each) for each in described],
        "aboard": [bool(each.attributes.get("aboard")) for each in described],
        "lon": column("lon", 6),
        "lat": column("lat", 6),
        "heading_deg": column("heading_deg", 0),
        "speed_m_per_s": column("speed_m_per_s", 1),
        # What is alive must not round to a wreck.
        "health": np.where(health > 0, np.maximum(health.round(2), 0.01), 0.0).tolist(),
    }
    sides = {*world.sides, *columns["side"]} if friends is None else friends
    return {
        "time": moment.time,
        "version": scenery(world, side, moment.time)["version"],
        "sides": {name: affiliation(world, side, name) for name in sorted(sides)},
        "total": len(rows),
        "weather": spells(world, moment.time),
        "entities": columns,
        "contacts": [contact(world, track, side) for track in foreign(world, moment, tracks, side)],
    }


def foreign(world: World, moment: Moment, tracks: list[Track], side: str | None) -> list[Track]:
    """Leave out the tracks of units that the side sees as they are, such as those of a new ally."""
    friends = world.friends(side) or ()
    return [
        each for each in tracks if not ((unit := moment.description(each.target)) and unit.side in friends)
    ]


def contact(world: World, track: Track, side: str | None) -> SeenContact:
    report = track.report
    return {
        "track": track.number,
        "time": track.time,
        "expires": track.time + track.lifetime_s,
        "affiliation": affiliation(world, side, report.target_side),
        "kind": report.target_kind,
        "lon": report.lon,
        "lat": report.lat,
        "alt_m": report.alt_m,
        "error_m": report.error_m,
        "domain": report.domain,
        "heading_deg": report.heading_deg,
        "speed_m_per_s": report.speed_m_per_s,
    }


def trails(world: World, moments: list[Moment], side: str | None) -> dict[str, list[list[float]]]:
    """Return each entity's positions over the moments, for as many as are worth drawing."""
    found: dict[str, list[list[float]]] = {}
    for moment in moments:
        entities = moment.entities
        for row in seen_rows(entities, world.friends(side))[:MAX_TRAILS]:
            found.setdefault(entities.descriptions[row].id, []).append(
                entities.frame[row, :2].round(6).tolist()
            )
    return found


def find_entity(moment: Moment, id: str, sides: Collection[str] | None) -> Entity | None:
    """Return None alike for an entity that is hidden and one that does not exist."""
    found = moment.description(id)
    return moment.entities[moment.row_of[id]] if found and (sides is None or found.side in sides) else None


def entity(found: Entity, side: str | None) -> PlainMap:
    # When an owner last reported a unit can depend on what its other sides' units are doing.
    seen = found.model_dump(exclude=None if side is None else {"owner", "time"})
    if side not in (None, found.side):
        seen["attributes"] = {
            key: found.attributes[key] for key in _SHOWN_TO_ALLIES if key in found.attributes
        }
    return seen


def event(number: int, found: Event, track: int | None, side: str | None) -> SeenEvent:
    seen: SeenEvent = {
        "number": number,
        "time": to_s(found.time_us),
        "kind": found.kind,
        "side": found.side,
        "text": text_for(found, side, track),
        "lon": found.lon,
        "lat": found.lat,
    }
    if found.kind == "detonation":
        seen["radius_m"] = found.data.get("radius_m", 0.0)
    if track is not None:
        seen["track"] = track
    if side is None:
        seen.update({"source": found.source, "entity": found.entity, "data": found.data})
    return seen


def panels(shown: list[FederatePanel], side: str | None) -> list[PlainMap]:
    if side is None:
        return [{"federate": federate, **panel.model_dump()} for federate, panel in shown]
    return [panel.model_dump() for _, panel in shown if panel.side == side]
