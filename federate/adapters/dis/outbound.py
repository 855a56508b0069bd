"""Decides which PDUs to send for the game's entities and fire. Times are wall seconds, passed in."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ....common.errors import GameError
from ....model import interactions
from ....model.fields import PlainMap
from ....model.frames import ALT, HEADING, HEALTH, ROLL, Description, name_on_map
from ....model.picture import Entities
from . import earth, entity_types, pdus
from .pdus import EntityState, Id, Vector
from .settings import DisSettings

MAX_ENTITIES = 0xFFFC  # The numbers above are reserved.
_MAX_WEAPONS_IN_FLIGHT = 10_000
_TURN_THRESHOLD_DEG = 3.0
_ENTITY_IMPACT, _DETONATION, _DUD = 1, 5, 6


class _Sent(NamedTuple):
    state: EntityState
    at_s: float
    # Heading, pitch and roll, since Euler angles can leap where these hardly change.
    attitude_deg: list[float]


def _vector(values: Any) -> Vector:
    x, y, z = values
    return x, y, z


def _damage(health: float) -> int:
    return 3 if health <= 0 else 2 if health <= 0.5 else 1 if health < 1 else 0


def _carried_on(sent: _Sent, now_s: float) -> Vector:
    elapsed_s = now_s - sent.at_s
    return _vector(x + v * elapsed_s for x, v in zip(sent.state.location, sent.state.velocity, strict=True))


class Outbound:
    def __init__(self, address: tuple[int, int], settings: DisSettings, forces: entity_types.Forces) -> None:
        self.numbers: dict[str, int] = {}
        self._ids: dict[int, str] = {}
        self._renumbered: dict[str, int | None] = {}
        self._address = address
        self._settings = settings
        self._forces = forces
        self._sent: dict[str, _Sent] = {}
        self._last_number = self._last_event = 0
        self._last_noted = (0, 0)
        self._fire_events: dict[str, Id] = {}

    def take_numbers(self, numbers: dict[str, int]) -> None:
        self.numbers = dict(numbers)
        self._ids = {number: id for id, number in numbers.items()}
        self._last_number = max(self._ids, default=0)
        self._renumbered = dict(numbers)

    def take_notes(self, notes: Mapping[str, Any]) -> None:
        """Go on from the `fresh_notes` of an earlier process."""
        self.take_numbers({key[1:]: number for key, number in notes.items() if key.startswith("#")})
        self._last_number, self._last_event = notes.get("last", (0, 0))

    def fresh_notes(self) -> PlainMap:
        """Return what has changed, since the last call, of the numbers that receivers know things by."""
        notes: PlainMap = {f"#{entity}": number for entity, number in self._renumbered.items()}
        self._renumbered = {}
        if (last := (self._last_number, self._last_event)) != self._last_noted:
            notes["last"] = self._last_noted = last
        return notes

    def entity_named(self, id: Id) -> str | None:
        return self._ids.get(id[2]) if id[:2] == self._address else None

    def id_of(self, entity: str) -> Id:
        if entity not in self.numbers:
            if len(self.numbers) >= MAX_ENTITIES:
                raise GameError(f"DIS can number only {MAX_ENTITIES:,} entities, and the game has more.")
            # Going round, rather than filling gaps, keeps a freed number unused for as long as possible.
            self._last_number = self._last_number % MAX_ENTITIES + 1
            while self._last_number in self._ids:
                self._last_number = self._last_number % MAX_ENTITIES + 1
            self.numbers[entity] = self._renumbered[entity] = self._last_number
            self._ids[self._last_number] = entity
        return (*self._address, self.numbers[entity])

    def update(self, entities: Entities, now_s: float, rate: float) -> list[EntityState]:
        """Return the states that receivers cannot work out for themselves, and the last of any that left."""
        states = self._retire(set(entities.ids), now_s)
        if not len(entities):
            return states
        above_ellipsoid = entities.frame.copy()
        above_ellipsoid[:, ALT] += self._settings.geoid_height_m
        locations, velocities, angles = earth.from_frame(above_ellipsoid)
        motions = np.stack([locations, velocities * rate, angles], axis=1).tolist()
        rows = entities.frame.tolist()
        for description, motion, row in zip(entities.descriptions, motions, rows, strict=True):
            fresh = _Sent(self._state(description, motion, row[HEALTH]), now_s, row[HEADING : ROLL + 1])
            sent = self._sent.get(description.id)
            if sent is None or self._strays(sent, fresh):
                self._sent[description.id] = fresh
                states.append(fresh.state)
        return states

    def _state(self, description: Description, motion: list[list[float]], health: float) -> EntityState:
        entity_type = self._type(description.kind, description.domain)
        label = name_on_map(description)
        return EntityState(
            self.id_of(description.id),
            force=self._forces.force_of(description.side),
            type=entity_type,
            alternative_type=entity_type,
            location=_vector(motion[0]),
            velocity=_vector(motion[1]),
            orientation=_vector(motion[2]),
            appearance=_damage(health) << pdus.DAMAGE_SHIFT,
            marking=unicodedata.normalize("NFKD", label).encode("ascii", "ignore")[:11],
        )

    def _type(self, kind: str, domain: interactions.Domain) -> pdus.EntityType:
        return self._settings.types.get(kind) or entity_types.type_of(kind, domain)

    def _strays(self, sent: _Sent, fresh: _Sent) -> bool:
        old, state = sent.state, fresh.state
        return (
            (old.force, old.type, old.appearance, old.marking)
            != (state.force, state.type, state.appearance, state.marking)
            or math.dist(_carried_on(sent, fresh.at_s), state.location) > self._settings.threshold_m
            or any(
                abs(math.remainder(was - angle, 360)) > _TURN_THRESHOLD_DEG
                for was, angle in zip(sent.attitude_deg, fresh.attitude_deg, strict=True)
            )
        )

    def _retire(self, kept: set[str], now_s: float) -> list[EntityState]:
        states = []
        for entity in [entity for entity in self.numbers if entity not in kept]:
            del self._ids[self.numbers.pop(entity)]
            self._renumbered[entity] = None
            if sent := self._sent.pop(entity, None):
                appearance = sent.state.appearance | pdus.DEACTIVATED
                states.append(sent.state._replace(location=_carried_on(sent, now_s), appearance=appearance))
        return states

    def retire_all(self, now_s: float) -> list[EntityState]:
        return self._retire(set(), now_s)

    def heartbeats(self, now_s: float) -> list[EntityState]:
        """Repeat the states that are due. This goes on between steps, and through a pause."""
        states = []
        for entity, sent in self._sent.items():
            if now_s - sent.at_s >= self._settings.heartbeat_s:
                states.append(sent.state._replace(location=_carried_on(sent, now_s)))
                self._sent[entity] = sent._replace(state=states[-1], at_s=now_s)
        return states

    def freeze(self, at_s: float) -> list[EntityState]:
        """Stop every entity where it was at that time, for receivers that ignore Stop/Freeze."""
        for entity, sent in self._sent.items():
            location, appearance = (
                _carried_on(sent, max(at_s, sent.at_s)),
                sent.state.appearance | pdus.FROZEN,
            )
            still = sent.state._replace(location=location, velocity=pdus.ZERO, appearance=appearance)
            self._sent[entity] = sent._replace(state=still, at_s=at_s)
        return [sent.state for sent in self._sent.values()]

    def warfare(self, event: interactions.Fire | interactions.Detonation, remote: dict[str, Id]) -> pdus.Body:
        """``remote`` has the ids of the entities that came from the network."""
        firer, target, munition = (
            pdus.NO_ID if entity is None else remote.get(entity) or self.id_of(entity)
            for entity in (event.shooter, event.target, event.munition)
        )
        height_m = event.alt_m + self._settings.geoid_height_m
        location = _vector(earth.to_earth_centred([event.lon, event.lat, height_m]).tolist())
        guided = [kind for kind in ("torpedo", "missile") if kind in event.weapon.lower()]
        weapon = self._settings.types.get(event.weapon) or self._type([*guided, "shell"][0], "air")
        if isinstance(event, interactions.Detonation):
            bursts = event.damage and event.radius_m
            result = _ENTITY_IMPACT if event.target else _DETONATION if bursts else _DUD
            event_id = self._fire_events.pop(event.munition or "", None) or self._next_event()
            return pdus.Detonation(
                firer, target, munition, event_id, location=location, type=weapon, result=result
            )
        event_id = self._next_event()
        if event.munition:
            self._fire_events[event.munition] = event_id
            if len(self._fire_events) > _MAX_WEAPONS_IN_FLIGHT:
                del self._fire_events[next(iter(self._fire_events))]
        return pdus.Fire(firer, target, munition, event_id, location=location, type=weapon)

    def _next_event(self) -> Id:
        self._last_event = self._last_event % 0xFFFF + 1
        return (*self._address, self._last_event)
