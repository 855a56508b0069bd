"""Writes a running game as a new scenario, which starts where that game now stands."""

import textwrap
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

import shapely

from ..common.errors import UserError
from ..common.settings import fold_key
from ..common.times import format_duration, parse_duration, write_duration
from ..federate.configuring import as_yaml_gives
from ..federate.umpire import checked
from ..model import weather
from ..model.catalogue import UnitType
from ..model.entities import MUNITION_KINDS, Entity
from ..model.fields import PlainMap, Position
from ..model.forces import AMMUNITION, Force
from ..model.game import DIRECTOR_ONLY, Feature
from ..model.inject_checking import InjectChecker
from ..model.injects import Inject
from ..model.shapes import unwrap_shape
from ..model.tempo_rules import TempoRule
from ..model.unit_summary import levels_in
from ..model.view.orders import is_waiting
from ..model.written_forces import units_of
from ..model.zones import Spell, Zone
from .catalogues import bundled_types
from .drafts.changes import rounded
from .injects import ids_added_by
from .overrides import value_at
from .snapshot_tasks import Tasks, given
from .spec import ScenarioSpec
from .yaml_text import yaml_text

if TYPE_CHECKING:
    from ..federate.director_link import Director

# Of the settings of a simulator that made its own units, those that neither place nor name any.
_GOES_ON = (
    *("step", "terrain", "report_every", "contact_every", "clearance", "hits", "friendly_fire"),
    *("size", "centre", "scale", "dimensions", "gravity", "features", "tracks", "memory", "outsiders"),
    *("library", "components", "threads", "think_limit", "report_shots", "rule_bases", "remove_on_leave"),
    *("side", "mud", "warning_wait", "give_up_after", "late_limit", "max_slope", "position_slope"),
    *("doctrine", "script", "stand_by", "answers_calls", "rounds_per_call", "remembered"),
)


def _rule_files(federate: str, written: PlainMap, remarks: list[str]) -> dict[str, str]:
    """Return the files that flights name, since their pilots still fly by them."""
    from ..simulators.air.deployment import named_flights, rule_files_of
    from ..simulators.air.settings import AirSettings

    try:
        settings = checked(AirSettings, **written)
    except UserError as error:
        remarks.append(f"The rule files of {federate} must be given again, under its rule_bases: {error}")
        return {}
    files = rule_files_of(settings, named_flights(settings.flights, federate))
    return {name: str(path) for name, path in files.items()}


class _Snapshot:
    def __init__(self, director: "Director") -> None:
        self._director, self._game, self._status = director, director.game(), director.status()
        self._written = {fold_key(key): each for key, each in as_yaml_gives(director.scenario()).items()}
        self._now_s = self._status["sim_time"] // 1
        self._listed = {each.id: each for each in self._game.forces or ()}
        self._listed |= {each.id: each for each in self._injected() if each.id not in self._listed}
        self._open_orders, self._repertoire = director.orders(open=True), cache(director.repertoire)
        self._own_types: dict[str, UnitType] = {}  # those that simulators made from their settings
        self._self_deployed: set[str] = set()
        self.remarks: list[str] = []
        entities = [
            each for each in director.entities() if each.kind not in MUNITION_KINDS and each.health > 0
        ]
        self._units = {each.id: each for each in entities if self._type_of(each)}
        self._tasks = Tasks(director, self._now_s, self._listed, self._units, self._repertoire, self.remarks)
        self._owed = {id: self._tasks.owed_by(each) for id, each in self._units.items()}
        self._listed |= {
            each.id: each for each in self._tasks.yet_to_start() if each.type in self._game.types
        }
        if others := sorted(
            {each.owner for each in entities if each.id not in self._units} - self._self_deployed
        ):
            self.remarks.append(
                f"The units of {', '.join(others)} have no types, and start as their settings say."
            )
        if layers := sorted(self._game.layers.keys() - {"zones", weather.LAYER, "coast"}):
            self.remarks.append(f"The store's layers are left out: {', '.join(layers)}.")

    def _injected(self) -> Iterator[Force]:
        fired = (each["inject"] for each in self._director.injects() if each["state"] == "fired")
        for written in (force for each in fired for force in Inject.model_validate(each).add):
            yield from units_of(written, self._game.types)

    def _type_of(self, entity: Entity) -> UnitType | None:
        name = str(entity.attributes.get("type"))
        if name not in self._game.types and "type" in entity.attributes:
            repertoire = self._repertoire(entity.id)
            if repertoire is None or repertoire.whole or not repertoire.type:
                return None
            self._own_types.setdefault(name, UnitType.model_validate(repertoire.type))
            self._self_deployed.add(entity.owner)
        return self._game.types.get(name) or self._own_types.get(name)

    def _later(self, time_s: float) -> str:
        return write_duration(max(0.0, time_s - self._now_s))

    def _unit(self, entity: Entity) -> PlainMap:
        attributes, record = entity.attributes, self._tasks.records[entity.id]
        unit_type, symbol = self._type_of(entity), attributes.get("sidc")
        rules = record.get("weapons", attributes.get("weapons"))
        carrier = attributes.get("aboard") if attributes.get("aboard") in self._units else None
        levels = levels_in(attributes.get("stores")) | levels_in(attributes.get("ammunition"))
        shares = {name: round(min(1.0, left / full), 3) for name, (left, full) in levels.items() if full}
        is_flying = entity.domain in ("air", "subsurface") and not carrier
        return {
            "id": entity.id,
            "name": attributes.get("name"),
            "type": attributes["type"],
            "side": entity.side,
            "parent": attributes.get("parent"),
            "symbol": None if unit_type and symbol == unit_type.symbol else symbol,
            "federate": entity.owner if entity.owner in self._federate_names else None,
            "aboard": carrier,
            "at": None if carrier else rounded((entity.lon, entity.lat)),
            "heading": round(entity.heading_deg) % 360 or None,
            "altitude": round(entity.alt_m) if is_flying else record.get("kit", {}).get("alt_m"),
            "speed": record.get("cruise_m_per_s"),
            "health": max(0.001, round(entity.health, 3)) if entity.health < 1 else None,
            "stores": {name: each for name, each in shares.items() if each < 1 and name != AMMUNITION}
            or None,
            "weapons": None if rules == "identified" else rules,
            **self._owed[entity.id][0],
            "figures": self._figures(record.get("figures", {}), attributes.get("task") == "timetable"),
        }

    @property
    def _federate_names(self) -> set[str]:
        return {str(value_at(each, "name")) for each in self._written.get("federates") or ()}

    def _figures(self, own: PlainMap, keeps_timetable: bool) -> PlainMap | None:
        figures = as_yaml_gives({key: each for key, each in own.items() if key != "timetable"})
        stops = [(parse_duration(value_at(each, "at")), each) for each in own.get("timetable", ())]
        if keeps_timetable and (
            later := [each | {"at": self._later(at_s)} for at_s, each in stops if at_s > self._now_s]
        ):
            figures["timetable"] = later
        return figures or None

    def _with_later_details(self, written: PlainMap) -> PlainMap:
        """Count the set times of an order, or of a force's task, from the new start."""
        if written.get("task"):
            return written | {"task": self._with_later_details(written["task"])}
        details = written.get("details")
        return written | ({"details": self._tasks.details_from_now(details)} if details else {})

    def _forces(self) -> list[PlainMap]:
        forces: dict[str, PlainMap] = {}
        for id, force in self._listed.items():
            written = force.model_dump(
                mode="json", by_alias=True, exclude_defaults=True, exclude={"federate"}
            )
            if force.starts_s > self._now_s:
                forces[id] = self._with_later_details(written) | {
                    "starts": self._later(force.starts_s),
                    "figures": self._figures(force.figures, True),
                    "federate": force.federate if force.federate in self._federate_names else None,
                }
                forces[id] |= {"at": None} if force.aboard else {}
            elif force.type is None:
                forces[id] = written
            elif id in self._units:
                forces[id] = {}
        forces |= {id: self._unit(each) for id, each in self._units.items()}
        # A unit that has gone stays as a headquarters, if a seat or another unit still names it.
        wanted = [id for seat in self._game.seats.values() for id in seat.commands]
        wanted += [each["parent"] for each in forces.values() if each.get("parent")]
        for id in wanted:
            if id not in forces and (gone := self._listed.get(id)):
                forces[id] = {"id": id, "name": gone.name, "side": gone.side, "parent": gone.parent}
                wanted += [gone.parent] if gone.parent else []
        for each in forces.values():
            if forces.get(each.get("parent") or "", {}).get("side") != each["side"]:
                each["parent"] = None
            elif forces[each["parent"]].get("weapons") not in (None, "identified"):
                # Or it would inherit those.
                each["weapons"] = each.get("weapons") or "identified"
        return [{key: value for key, value in each.items() if value is not None} for each in forces.values()]

    def _outline(self, feature: Feature) -> list[list[float]] | None:
        shape = feature.geometry
        if not isinstance(shape, shapely.Polygon):
            shape = unwrap_shape(shape, 180.0)
        if not isinstance(shape, shapely.Polygon) or shape.interiors:
            self.remarks.append(f"{feature.name} is left out, since it is not one plain outline.")
            return None
        corners: list[Position] = shapely.get_coordinates(shape)[:-1].tolist()
        return [rounded((lon if abs(lon) <= 180 else (lon + 180) % 360 - 180, lat)) for lon, lat in corners]

    def _zones(self) -> Iterator[tuple[str, PlainMap]]:
        for each in self._game.features("zones"):
            if points := self._outline(each):
                known = {
                    key: value for key, value in each.properties.items() if key in Zone.model_fields and value
                }
                keys = Zone.model_validate(
                    known
                    | {"points": points, "public": False if each.properties.get(DIRECTOR_ONLY) else None}
                )
                yield (
                    each.name,
                    keys.model_dump(by_alias=True, exclude_defaults=True, exclude={"points"})
                    | {"points": points},
                )

    def _weather(self) -> Iterator[PlainMap]:
        for each in self._game.features(weather.LAYER):
            spell = Spell.model_validate(
                {key: value for key, value in each.properties.items() if key in Spell.model_fields}
            )
            if spell.until_s is None or spell.until_s >= self._now_s + 1:
                keys = {
                    "at": self._later(spell.from_s) if spell.from_s > self._now_s else None,
                    "until": spell.until_s and self._later(spell.until_s),
                    "sea_state": spell.sea_state,
                    "visibility": spell.visibility_m,
                    "points": None
                    if spell.feature(1, self._game.area).wkb == each.wkb
                    else self._outline(each),
                }
                yield {key: value for key, value in keys.items() if value is not None}

    def _can_be_given(self, order: Mapping[str, Any], ids: set[str]) -> bool:
        gone = [id for key in ("entity", "target") if (id := order.get(key)) and str(id) not in ids]
        if gone:
            self.remarks.append(f"An order to {order['entity']} is left out: there is no unit {gone[0]!r}.")
        return not gone

    def _orders(self, ids: set[str]) -> Iterator[PlainMap]:
        """Those in force that a force's entry cannot hold, then the scenario's to come, then the players'."""
        for id, unit in self._units.items():
            if unit.attributes.get("radar") == "off" and (its := self._type_of(unit)) and its.has_radar:
                yield {"at": self._later(0), "entity": id, "action": "radar_off"}
            yield from ({"at": self._later(0), "entity": id, **each} for each in self._owed[id][1])
        for each in self._written.get("orders") or ():
            keys = self._with_later_details({fold_key(key): value for key, value in each.items()})
            at_s = parse_duration(keys["at"])
            if at_s > self._status["horizon"] and self._can_be_given(keys, ids):
                yield from (
                    keys | {"at": self._later(at_s), "entity": id} for id in self._tasks.still_scripted(keys)
                )
        for entry in self._open_orders:
            is_unanswered = entry["state"] == "pending" and not entry["reason"]
            if (is_waiting(entry) or is_unanswered) and self._can_be_given(entry, ids):
                keys = {key: entry[key] for key in ("entity", "action", "points", "target")}
                keys |= {
                    "details": self._tasks.details_from_now(entry["details"]),
                    "speed": entry["speed_m_per_s"],
                    "after": not (is_unanswered or entry["reason"].startswith("it waits for T+")),
                }
                yield {"at": self._later(entry["at"] or 0), **given(keys)}

    def _injects(self, ids: set[str]) -> list[Inject]:
        unfired: list[Inject] = []
        for entry in self._director.injects():
            if entry["state"] in ("waiting", "held"):
                keys = dict(entry["inject"])
                if entry["time"] is not None:
                    keys = {
                        key: each
                        for key, each in keys.items()
                        if key not in ("when", "side", "entity", "zone", "after", "delay")
                    }
                    keys["at"] = self._later(entry["time"])
                if spell := keys.get("weather"):
                    keys["weather"] = spell | {
                        key: self._later(spell[key]) for key in ("at", "until") if key in spell
                    }
                for key in keys.keys() & {"order", "add"}:
                    acts = keys[key] if isinstance(keys[key], list | tuple) else [keys[key]]
                    keys[key] = [*map(self._with_later_details, acts)]
                unfired.append(Inject.model_validate(keys))
        game = self._game
        game.forces = [each for each in game.forces or () if each.id in ids]
        while True:
            checker = InjectChecker(game, unfired, ids, [each["name"] for each in self._status["federates"]])
            wrong = {each.id: found[0] for each in unfired if (found := checker.mistakes_in(each))}
            if not wrong:
                return unfired
            self.remarks += [f"Inject {id} is left out: {why}" for id, why in wrong.items()]
            unfired = [each for each in unfired if each.id not in wrong]

    def _federates(self) -> Iterator[PlainMap]:
        for each in self._written.get("federates") or ():
            name, settings = str(value_at(each, "name")), value_at(each, "settings") or {}
            dropped = [key for key in settings if fold_key(key) not in _GOES_ON]
            if name in self._self_deployed and dropped:
                self.remarks.append(
                    f"The units of {name} are now forces, and it loses its settings {', '.join(dropped)}."
                )
                kept = {key: value for key, value in settings.items() if key not in dropped}
                if value_at(each, "simulator") == "air" and (
                    files := _rule_files(name, settings, self.remarks)
                ):
                    kept = {key: value for key, value in kept.items() if fold_key(key) != "rule_bases"}
                    kept["rule_bases"] = files
                each = {key: value for key, value in each.items() if fold_key(key) != "settings"}
                each |= {"settings": kept}
            yield each

    def data(self) -> PlainMap:
        game, until_s, forces = self._game, self._status["until"], self._forces()
        ids = {each["id"] for each in forces}
        injects = self._injects(ids)
        own_types = {
            name: {key: value for key, value in each.as_written().items() if key != "name"}
            for name, each in self._own_types.items()
            if name not in bundled_types()
        }
        for each in own_types.values():  # A land agent may change its behaviour at a set time.
            for trigger in value_at(value_at(each.get("figures"), "behaviour"), "triggers") or ():
                if "at" in trigger:
                    trigger["at"] = self._later(trigger["at"])
        now: dict[str, Any] = {
            "name": f"{game.name[:180]} from {write_duration(self._now_s)}",
            "start": f"{game.start + timedelta(seconds=self._now_s):%Y-%m-%dT%H:%M:%SZ}",
            "until": until_s and self._later(until_s),
            "area": game.area,
            "sides": {
                name: side.model_dump(exclude_defaults=True) or None for name, side in game.sides.items()
            },
            "types": (self._written.get("types") or {}) | own_types,
            "zones": dict(self._zones()),
            "weather": list(self._weather()),
            "tempo": [TempoRule.model_validate(each).as_typed() for each in self._status["tempo"]],
            "forces": forces,
            "orders": list(self._orders(ids | ids_added_by(injects, game))),
            "injects": [each.as_typed() for each in injects],
            "federates": list(self._federates()),
        }
        merged, order = self._written | now, ScenarioSpec.keys()
        kept = [key for key, each in merged.items() if each or key not in now]
        return as_yaml_gives(
            {key: merged[key] for key in sorted(kept, key=lambda key: (order + kept).index(key))}
        )

    def heading(self) -> str:
        return (
            f"Saved from {self._game.name} at T+{format_duration(self._now_s)}. It has no wrecks, tracks, messages or "
            "scores."
        )


def snapshot(director: "Director") -> tuple[str, list[str]]:
    """Return the scenario's text, and what could not be carried over."""
    if not director.status()["started"]:
        raise UserError("The game has not started yet. Try again when its federates have joined.")
    taken = _Snapshot(director)
    text = yaml_text(taken.data())
    lines = (
        line
        for each in (taken.heading(), *taken.remarks)
        for line in textwrap.wrap(" ".join(each.split()), 106)
    )
    return "".join(f"# {line}\n" for line in lines) + text, taken.remarks
