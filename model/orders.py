"""The orders that a unit takes, as its owner declares them, and the one check that the hub and the kit both make."""

from typing import Literal

from pydantic import Field

from ..common.errors import suggest
from .displays import Input
from .fields import Model, Name, PlainMap
from .interactions import MAX_POINTS, Order
from .words import format_position, format_speed, plural

Aspect = Literal["task", "speed", "weapons", "radar"]
Asks = Literal["nothing", "point", "path", "area", "target", "friend", "speed", "text"]

_POINTS = {
    "point": (1, 1),
    "path": (1, MAX_POINTS),
    "area": (2, MAX_POINTS),
    "target": (0, 1),
    "friend": (0, 1),
}
_ROUNDING_M_PER_S = 0.05  # so that a top speed, typed back as it was shown, is not over itself
_DETAILS_SHOWN = 200


class OrderKind(Model):
    """An order replaces the last of the same ``aspect``. One with none replaces nothing."""

    action: Name
    label: Name | None = None
    aspect: Aspect | None = None
    ends: Literal["at_once", "when_done", "never"] = "at_once"
    asks: Asks = "nothing"
    points: tuple[int, int] | None = None  # the fewest and the most, if not as ``asks`` implies
    inputs: tuple[Input, ...] = Field(default=(), max_length=20)
    details: tuple[Name, ...] = Field(default=(), max_length=20)  # keys that it takes, with no field for them
    hidden: bool = False  # It has no button.


GO_TO = OrderKind(action="go_to", aspect="task", ends="when_done", asks="path")
PATROL = OrderKind(action="patrol", aspect="task", ends="never", asks="area")
ATTACK = OrderKind(action="attack", aspect="task", ends="when_done", asks="target")
STOP = OrderKind(action="stop", aspect="task")
RESUME = OrderKind(action="resume", label="Resume task", aspect="task")
SPEED = OrderKind(action="speed", label="Set speed", aspect="speed", ends="never", asks="speed")
WEAPONS_FREE = OrderKind(action="weapons_free", aspect="weapons", ends="never")
WEAPONS_HOLD = OrderKind(action="weapons_hold", aspect="weapons", ends="never")
# The kit itself obeys these.
WEAPONS_TIGHT = OrderKind(action="weapons_tight", aspect="weapons", ends="never")
SELF_DEFENCE = OrderKind(action="self_defence", label="Self-defence", aspect="weapons", ends="never")
RADAR_ON, RADAR_OFF = (
    OrderKind(action=each, aspect="radar", ends="never") for each in ("radar_on", "radar_off")
)
EMBARK = OrderKind(action="embark", aspect="task", ends="when_done", asks="friend")
LAND = OrderKind(action="land", aspect="task", ends="when_done", asks="point")
RETURN = OrderKind(action="land", label="Return to base", aspect="task", ends="when_done", points=(0, 1))
_AIRCRAFT = Input(key="aircraft", label="Aircraft", hint="2", bounds=(1, 400))
_TYPE = Input(key="type", label="Type", hint="Any that suits")
_FROM = Input(key="from", label="Out of", hint="All that are free", bounds=(1, 400))
SORTIES = (
    OrderKind(action="air_patrol", asks="area", inputs=(_AIRCRAFT, _FROM, _TYPE)),
    OrderKind(action="strike", asks="target", inputs=(_AIRCRAFT, _TYPE)),
    OrderKind(action="reconnoitre", asks="path", inputs=(_AIRCRAFT.model_copy(update={"hint": "1"}), _TYPE)),
)
GOING_FOR_FUEL = "it is going for fuel"  # why a unit has broken off
STANDARD_ORDERS = {
    each.action: each for each in (GO_TO, PATROL, ATTACK, STOP, RESUME, SPEED, WEAPONS_FREE, WEAPONS_HOLD)
}


class Repertoire(Model):
    orders: tuple[OrderKind, ...] = Field(default=(), max_length=100)
    slowest_m_per_s: float = Field(default=0.0, ge=0)
    fastest_m_per_s: float = Field(default=0.0, ge=0)
    whole: Name | None = None  # This entity is part of that one, which takes its orders.
    type: PlainMap | None = None  # as a scenario would write it, if it is not among the game's

    def kind_of(self, action: str) -> OrderKind | None:
        return next((each for each in self.orders if each.action == action), None)


def fault_in(order: Order, repertoire: Repertoire, domain: str) -> str | None:
    """Say why an order is not among those declared, if it is not."""
    kind = repertoire.kind_of(order.action)
    if kind is None:
        known = [each.action for each in repertoire.orders]
        return f"it takes no such order. {suggest(order.action, known)}" if known else "it takes no orders"
    if kind.asks in ("target", "friend") and order.target is None:
        return "the order needs a target"
    if order.target == order.entity:
        return "it cannot be its own target"
    return (
        _fault_in_points(order, kind)
        or _fault_in_speed(order, kind, repertoire, domain)
        or _fault_in_details(order, kind)
    )


def _fault_in_points(order: Order, kind: OrderKind) -> str | None:
    fewest, most = kind.points or _POINTS.get(kind.asks, (0, 0))
    if len(order.points) < fewest:
        return f"the order needs at least {plural(fewest, 'point')}"
    if len(order.points) > most:
        return f"the order takes {plural(most, 'point')} at most" if most else "the order takes no points"
    return None


def _fault_in_speed(order: Order, kind: OrderKind, repertoire: Repertoire, domain: str) -> str | None:
    speed_m_per_s = order.speed_m_per_s
    if speed_m_per_s is None:
        return "the order gives no speed" if kind.asks == "speed" else None
    if not repertoire.fastest_m_per_s:
        return "it does not move"
    if speed_m_per_s > repertoire.fastest_m_per_s + _ROUNDING_M_PER_S:
        return f"its top speed is {format_speed(repertoire.fastest_m_per_s, domain)}"
    if speed_m_per_s < repertoire.slowest_m_per_s - _ROUNDING_M_PER_S:
        return f"its least speed is {format_speed(repertoire.slowest_m_per_s, domain)}"
    if speed_m_per_s == 0 and order.points:
        return "it cannot get there at no speed"
    return None


def _fault_in_details(order: Order, kind: OrderKind) -> str | None:
    known = [*(each.key for each in kind.inputs), *kind.details]
    known += {"text": ["text"], "target": ["track"]}.get(kind.asks, [])
    for key in order.details:
        if key not in known:
            return f"the order has no {key!r}. {suggest(key, known) if known else 'It takes no details.'}"
    return next(filter(None, (each.fault_in(order.details.get(each.key)) for each in kind.inputs)), None)


def describe_order(order: Order, domain: str) -> str:
    """Return an order with its values. It does not name the target, which its side knows only as a track."""
    words = [order.action.replace("_", " ")]
    if len(order.points) == 1 or (order.points and order.action == GO_TO.action):
        words.append(("the target at " if order.target else "") + format_position(order.points[-1]))
    if len(order.points) > 1:
        words.append(f"by {len(order.points)} points")
    if order.speed_m_per_s is not None:
        words.append(
            ("" if order.action == SPEED.action else "at ") + format_speed(order.speed_m_per_s, domain)
        )
    if order.details:
        details = ", ".join(
            f"track T{value:03}"
            if key == "track" and type(value) is int
            else f"{key.replace('_', ' ')} {value}"
            for key, value in order.details.items()
        )
        words.append(f"({details[:_DETAILS_SHOWN]}{'…' if len(details) > _DETAILS_SHOWN else ''})")
    return " ".join(words)


def refusal_text(name: str, action: str, why: str) -> str:
    return f"{name} cannot obey {action.replace('_', ' ')}: {why}"
