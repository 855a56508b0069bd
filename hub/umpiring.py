"""Checks the director's orders and the umpire's acts against the game, and completes them. It changes nothing."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ..common.errors import UserError, suggest
from ..common.times import format_duration, to_s
from ..model import weather
from ..model.acts import INTELLIGENCE, AddUnit, CancelOrder, ChangeUnit, RemoveUnit, SetRelation
from ..model.catalogue import UnitType, find_type
from ..model.frames import Description, find_named, name_on_map
from ..model.interactions import Contact, Order
from ..model.messages.to_hub import Commit, LogEntry
from ..model.view.tracks import DROPPED
from ..model.zones import Spell, Zone
from .commits import StampedCommit
from .game_state import GameState
from .map_edits import MapEdit
from .members import Member
from .options import DIRECTOR, HubOptions
from .roster import Roster

_NAMES_SUGGESTED_FROM = 5000


class Summons(NamedTuple):
    """The act can be made once this standby federate has started."""

    federate: str


def _spelt_as_known(name: str, known: Collection[str]) -> str | None:
    matching = [name] if name in known else [each for each in known if each.casefold() == name.casefold()]
    return matching[0] if len(matching) == 1 else None


class Umpiring:
    def __init__(self, options: HubOptions, state: GameState, roster: Roster) -> None:
        self._options, self._state, self._roster, self._entities = options, state, roster, state.entities

    def complete(self, body: Any, time_us: int) -> Any:
        """Return a message's body with names as the game spells them, or a `Summons`. Raise for a mistake."""
        match body:
            case Order():
                return self._order(body)
            case AddUnit():
                return self._addition(body, time_us)
            case ChangeUnit():
                return self._change(body)
            case RemoveUnit():
                unit = self.entity(body.entity)
                self._check_can_be_asked(unit, "remove", hub_can=True)
                return body.model_copy(update={"entity": unit.id})
            case Contact():
                return self._report(body)
            case CancelOrder() if not self._state.orders.is_held(body.order):
                raise UserError(
                    f"No order {body.order!r} is waiting to start. To end one that has started, order stop or resume."
                )
            case SetRelation():
                side, other = (
                    self._side(each, among=self._state.game.sides) for each in (body.side, body.other)
                )
                if side == other:
                    raise UserError("Name two different sides.")
                return body.model_copy(update={"side": side, "other": other})
        return body

    def entity(self, name: str) -> Description:
        """Find an entity by its id, or else by the name that the map shows, in any letter case."""
        picture = self._entities.picture
        if found := self._entities.description_of(name) or find_named(name, picture.descriptions.values()):
            return found
        nearest = suggest(name, islice(picture.slot_of, _NAMES_SUGGESTED_FROM))
        raise UserError(f"There is no entity {name!r}. {nearest}")

    def _order(self, order: Order) -> Order:
        # A target that comes with its place is a side's track, and may be gone without that side knowing.
        target = order.target and (order.target if order.points else self.entity(order.target).id)
        return order.model_copy(update={"entity": self.entity(order.entity).id, "target": target})

    def _report(self, report: Contact) -> Contact:
        side, unit = self._side(report.side), self._entities.description_of(report.target)
        if (
            report.observer == INTELLIGENCE
            and unit
            and unit.side in (side, *self._state.game.allies_of(side))
        ):
            raise UserError(f"{side} sees {name_on_map(unit)} already.")
        return report.model_copy(update={"side": side})

    def entry_for(self, report: Contact) -> LogEntry:
        """The report itself must look like any other, so this is what records it as the umpire's act."""
        unit = report.target if self._entities.owner_of(report.target) else None
        text = f"reveals {self._entities.label(unit)} to" if unit else "plants a false track for"
        return LogEntry("umpire", f"The umpire {text} {report.side}", None, unit, report.lon, report.lat, {})

    def track_taken(self, target: str, side: str) -> LogEntry:
        is_false = target.startswith("false-") and not self._entities.owner_of(target)
        track = "a false track" if is_false else f"the track of {self._entities.label(target)}"
        return LogEntry(
            DROPPED, f"The umpire takes {track} from {side}", None, target, None, None, {"holder": side}
        )

    def _side(self, name: str, among: Collection[str] | None = None) -> str:
        listed = self._state.game.sides
        known = {*listed, *self._entities.sides(), "neutral"} if among is None else among
        side = _spelt_as_known(name, known)
        if side is None and (listed or among is not None):
            raise UserError(f"There is no side {name!r}. {suggest(name, known)}")
        return side or name

    def _check_parent(self, parent: str | None, unit: str, side: str) -> None:
        headquarters = {each.id: each for each in self._state.game.forces or () if each.type is None}
        above, seen = parent, {unit}
        while above is not None:
            if above in seen:
                raise UserError(f"{unit} would command itself. Give it another parent.")
            seen.add(above)
            if found := self._entities.description_of(above):
                its_side, its_parent = found.side, found.attributes.get("parent")
            elif above in headquarters:
                its_side, its_parent = headquarters[above].side, headquarters[above].parent
            elif above == parent:
                raise UserError(f"There is no headquarters or unit {above!r}. {suggest(above, headquarters)}")
            else:
                return
            if above == parent and its_side != side:
                raise UserError(f"{above} is on side {its_side}, so it cannot command a unit of {side}.")
            above = its_parent if isinstance(its_parent, str) else None

    def _addition(self, act: AddUnit, time_us: int) -> AddUnit | Summons:
        force, game = act.force, self._state.game
        if self._entities.description_of(force.id) or any(
            each.id == force.id and (each.type is None or each.starts_s > to_s(time_us))
            for each in game.forces or ()
        ):
            raise UserError(f"The id {force.id!r} is in use. Choose another.")
        if force.aboard:
            carrier = self._entities.entity_at(self.entity(force.aboard).id, time_us)
            force = force.model_copy(update={"aboard": carrier.id, "at": (carrier.lon, carrier.lat)})
        if force.type is None or force.at is None or force.side is None:
            raise UserError("A new unit needs its type, its side, and where it is at or what it is aboard.")
        if 0 < force.starts_s < to_s(time_us):
            raise UserError(f"It cannot start at T+{format_duration(force.starts_s)}, which has passed.")
        try:
            unit_type = find_type(force.type, game.types)
        except ValueError as error:
            raise UserError(f"T{str(error)[1:]}") from None
        side = self._side(force.side)
        self._check_parent(force.parent, force.id, side)
        player = self._named_player(force.federate) if force.federate else self.player_of(unit_type, side)
        if isinstance(player, Summons):
            return player
        force = force.model_copy(update={"type": unit_type.name, "side": side, "federate": player.name})
        return act.model_copy(update={"force": force, "type": unit_type})

    def _named_player(self, name: str, needs_units: bool = True) -> Member:
        playing = {each.name: each for each in self._roster.holders if each.has_played}
        if name not in playing:
            raise UserError(f"No federate named {name!r} is playing. {suggest(name, playing)}")
        if needs_units and playing[name].declared.plays is None:
            raise UserError(f"{name} does not declare units, so it cannot be asked to play one.")
        return playing[name]

    def player_of(self, unit_type: UnitType, side: str) -> Member | Summons:
        """Prefer one that has that side's units already, as sites are often divided by side."""
        simulator, listed = unit_type.simulator, self._options.listed
        able = [
            each
            for each in self._roster.holders
            if simulator
            in (each.name, each.declared.plays, each.name in listed and listed[each.name].simulator)
        ]
        if loading := next((each.name for each in able if not each.has_played), None):
            return Summons(loading)
        if players := [each for each in able if each.declared.plays]:
            return min(players, key=lambda each: each.name not in self._entities.owners_on_side(side))
        if able:
            raise UserError(f"{able[0].name} does not declare units, so it cannot be asked to add one.")
        if failure := self._roster.summoned.get(simulator):
            raise UserError(f"{simulator} was started for this, and {failure}. See the game's terminal.")
        if simulator in self._options.standby and (
            simulator in self._roster.summoned or simulator not in self._roster.members
        ):
            return Summons(simulator)
        raise UserError(
            f"No federate in the game plays {unit_type.name}. Start one with: warclock join HUB {simulator}"
        )

    def _change(self, act: ChangeUnit) -> ChangeUnit:
        unit, changes = self.entity(act.entity), act.changes
        given = changes.model_dump(exclude_defaults=True).keys()
        if not given:
            raise UserError(f"Say what to change, such as health=0.5. {suggest('', changes.keys())}")
        self._check_can_be_asked(unit, "change", hub_can=given == {"federate"})
        side = unit.side if changes.side is None else self._side(changes.side)
        self._check_parent(changes.parent, unit.id, side)
        if changes.federate:
            owner = self._roster.members.get(unit.owner)  # What is frozen has nothing to lose.
            self._named_player(changes.federate, needs_units=bool(owner and owner.holds_clock))
        changes = changes.model_copy(update={"side": changes.side and side})
        return act.model_copy(update={"entity": unit.id, "changes": changes})

    def _check_can_be_asked(self, unit: Description, verb: str, hub_can: bool) -> None:
        owner = self._roster.members.get(unit.owner)
        if owner is None or not owner.holds_clock:
            if not hub_can:
                raise UserError(
                    f"{name_on_map(unit)} is frozen, since {unit.owner} has left. "
                    "Remove it, or first set its federate alone."
                )
        elif owner.declared.plays is None:
            raise UserError(
                f"{name_on_map(unit)} belongs to {unit.owner}, which does not declare units, "
                f"so it cannot be asked to {verb} one."
            )

    def zone_edit(
        self, name: str, zone: Zone | None, time_us: int, held: Sequence[StampedCommit] = ()
    ) -> StampedCommit:
        """A zone may be deleted while the edit that draws it is still ``held`` for its time."""
        game = self._state.game
        coming = dict(each.map_edit.zone for each in held if each.map_edit and each.map_edit.zone)
        if zone:
            if zone.side is not None and game.sides and zone.side not in game.sides:
                raise UserError(f"There is no side {zone.side!r}. {suggest(zone.side, game.sides)}")
            zone.feature(name)  # It raises for a bad outline.
        else:
            zones = {each.name: each for each in game.features("zones")} | coming
            if name not in (names := [key for key, each in zones.items() if each]):
                raise UserError(f"There is no zone {name!r}. {suggest(name, names)}")
        text = f"The umpire {'draws' if zone else 'deletes'} the zone {name}"
        was = {}
        if zone and coming.get(name, zone) is not None:  # One whose deletion waits is drawn afresh.
            was = next((each.properties for each in game.features("zones") if each.name == name), {})
        return self._map_edit("zones", MapEdit(zone=(name, zone), was=was), text, time_us)

    def weather_edit(self, spell: Spell, time_us: int) -> StampedCommit:
        """It cannot change the past."""
        time_s = to_s(time_us)
        if spell.until_s is not None and spell.until_s <= time_s:
            raise UserError(f"It is already T+{format_duration(time_s)}. Give a later end.")
        spell.feature(1, self._state.game.area)  # It raises for a bad outline.
        edit = MapEdit(spell=spell.model_copy(update={"from_s": max(spell.from_s, time_s // 1)}))
        return self._map_edit(weather.LAYER, edit, "The umpire changes the weather", time_us)

    def _map_edit(self, layer: str, edit: MapEdit, text: str, time_us: int) -> StampedCommit:
        contents = Commit(events=(LogEntry("umpire", text, None, None, None, None, {"layer": layer}),))
        return StampedCommit(time_us, DIRECTOR, contents, outside=True, map_edit=edit)
