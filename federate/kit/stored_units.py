"""A unit's published attributes, and the record of the rest. Together they rebuild it after a restart or a stop."""

import math
from typing import Any

from ...bus import wire
from ...model.catalogue import UnitType
from ...model.fields import PlainMap
from ...model.forces import ENGAGEMENTS, Engagement, Force
from ...model.frames import COLUMNS
from ...model.interactions import Order
from .unit import HOLD, Unit
from .watching import lists_in, with_lists

FORMAT_VERSION = 1
KIT_KEY = "unit kit"  # of the kit's own note, and of its version in a checkpoint
_ATTRIBUTES = (
    *("name", "type", "parent", "sidc", "task", "route", "broken_off", "weapons", "ammunition", "stores"),
    *("aboard", "home", "size", "carries", "supplies", "defends"),
)
_SHOWN_STEPS = 100  # A store that runs down smoothly is described again at each hundredth.
_ORDERS = ("order", "duty", "interrupted")  # These are stored names too.


def shown_level(left: float, full: float) -> float:
    return math.ceil(round(left / full * _SHOWN_STEPS, 6)) * full / _SHOWN_STEPS


def attributes_of(unit: Unit) -> PlainMap:
    stores, full, kit, supplies = unit.stores, unit.type.stores, unit.kit, unit.type.supplies
    attributes = {
        "name": unit.name != unit.id and unit.name,
        "type": unit.type.name,
        "parent": unit.parent,
        "sidc": unit.symbol,
        "task": unit.health > 0 and unit.task,
        "route": unit.route,
        "broken_off": kit.get("why") or unit.broken_off,
        "weapons": unit.type.weapons and unit.engagement,
        "ammunition": {
            name: (math.ceil(stores[name]), rounds) for name, rounds in unit.type.ammunition.items()
        },
        "stores": {name: (shown_level(stores[name], each), each) for name, each in full.items()},
        "aboard": unit.health > 0 and unit.aboard,
        "home": unit.health > 0 and kit.get("home"),
        "size": unit.type.size != 1 and unit.type.size,
        "carries": unit.type.carries,
        "supplies": supplies and {"range_m": supplies.range_m, "stores": list(supplies.rates_per_h)},
        "defends": unit.defences,
        "radar": unit.type.has_radar and kit.get("radar", "on"),
    }
    return {key: value for key, value in attributes.items() if value} | unit.attributes


def own_data_of(unit: Unit) -> PlainMap:
    """Return all in which its simulator may keep something that can be changed in place."""
    return {"state": unit.state, "attributes": unit.attributes, "route": unit.route}


def record_of(unit: Unit) -> PlainMap:
    """Return what its attributes do not say. It is empty for a unit that is as its type made it."""
    orders = {key: getattr(unit, key) for key in _ORDERS}
    record: PlainMap = {key: each.model_dump(exclude_defaults=True) for key, each in orders.items() if each}
    part_spent = {name: unit.stores[name] for name in unit.type.ammunition if unit.stores[name] % 1}
    usual = {
        "figures": (unit.own_figures, {}),
        "cruise_m_per_s": (unit.cruise_m_per_s, unit.type.speed_m_per_s),
        "ordered_m_per_s": (unit.ordered_m_per_s, None),
        "on_duty": (unit.is_on_duty, True),
        # The rules of one that is armed are among its attributes.
        "weapons": ("identified" if unit.type.weapons else unit.engagement, "identified"),
        "stores": ({name: unit.stores[name] for name in unit.type.stores} | part_spent, unit.type.stores),
        "state": (dict(unit.state), {}),
        "kit": (dict(unit.kit), {}),
        "broken_off": (unit.broken_off, None),
        "lists": (tuple(lists_in(own_data_of(unit))) if unit.id in unit._ledger.packed else (), ()),
    }
    return record | {key: value for key, (value, default) in usual.items() if value != default}


def memento_of(unit: Unit) -> PlainMap:
    """Return all that would put it back as it is, with its stores exact."""
    stores = {name: (unit.stores[name], full) for name, full in unit.type.stores.items()}
    labels = {"id": unit.id, "side": unit.side, "kind": unit.type.kind, "domain": unit.domain}
    state = {name: getattr(unit, name) for name in COLUMNS if hasattr(unit, name)}
    attributes = attributes_of(unit) | ({"stores": stores} if stores else {})
    return wire.plain_copy({"entity": labels | state | {"attributes": attributes}, "record": record_of(unit)})


def force_of(id: str, side: str, attributes: PlainMap, record: PlainMap) -> Force:
    """Return what the unit is made from, before `fill_in`. The attributes may be any simulator's."""

    def text(key: str) -> str | None:
        value = attributes.get(key)
        return value if isinstance(value, str) and value.isprintable() and 0 < len(value) <= 200 else None

    rules: list[Engagement] = [each for each in ENGAGEMENTS if each == record.get("weapons", text("weapons"))]
    return Force(
        id=id,
        side=side,
        name=text("name"),
        parent=text("parent"),
        symbol=text("sidc"),
        speed=record.get("cruise_m_per_s"),
        weapons=rules[0] if rules else "identified",
        figures=record.get("figures", {}),
    )


def shares_of(attributes: PlainMap, unit_type: UnitType) -> dict[str, float]:
    """Return the published levels of the stores that a type has."""
    shares = {}
    for key, full in (("ammunition", unit_type.ammunition), ("stores", unit_type.stores)):
        published: Any = attributes.get(key)
        for name in full.keys() & (published.keys() if isinstance(published, dict) else set()):
            match published[name]:
                case (int() | float() as left, int() | float()) if full[name] and left >= 0:
                    shares[name] = min(left / full[name], 1.0)
    return shares


def fill_in(unit: Unit, attributes: PlainMap, record: PlainMap) -> None:
    """Give a unit what this kit published and recorded of it."""
    unit.stock(shares_of(attributes, unit.type))
    unit.stores.update({name: left for name, left in record.get("stores", {}).items() if name in unit.stores})
    unit.task, unit.broken_off = attributes.get("task", HOLD), record.get("broken_off")
    lists = {tuple(path): kind for path, kind in record.get("lists", ())}
    unit.route = with_lists(attributes.get("route", ()), lists, ("route",))
    unit.ordered_m_per_s, unit.is_on_duty = record.get("ordered_m_per_s"), record.get("on_duty", True)
    for key in _ORDERS:
        setattr(unit, key, Order.model_validate(record[key]) if key in record else None)
    unit.state.update(with_lists(record.get("state", {}), lists, ("state",)))
    unit.kit.update(record.get("kit", {}))
    own = {key: value for key, value in attributes.items() if key not in _ATTRIBUTES}
    unit.attributes.update(with_lists(own, lists, ("attributes",)))
    if unit.attributes.get("radar") in ("on", "off") and unit.type.has_radar:
        del unit.attributes["radar"]
