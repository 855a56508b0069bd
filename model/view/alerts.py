"""What needs a commander's decision. An alert lasts as long as its cause."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..order_log import OrderEntry
from .readiness import SeenUnit
from .seen import SeenContact
from .tracks import track_name

LOW_SHARE = 0.2
_NEWS_FOR_S = 3600.0


class Alert(NamedTuple):
    key: str  # It changes when the cause does, so that a dismissed alert comes back if things get worse.
    tone: Literal["bad", "warning", "normal"]
    text: str
    entity: str | None = None
    track: int | None = None


def _of_unit(unit: SeenUnit, last_order: OrderEntry | None, time: float) -> Iterator[Alert]:
    def alert(cause: object, tone: Literal["bad", "warning", "normal"], words: str) -> Alert:
        return Alert(f"{unit['id']} {cause}", tone, f"{unit['name']} {words}", unit["id"])

    if unit["health"] <= 0:
        yield alert("lost", "bad", "is lost")
        return
    if unit["health"] < 0.995:
        health = unit["health"]
        yield alert(
            f"health {health // 0.25}", "bad" if health < 0.5 else "warning", f"is damaged: {health:.0%}"
        )
    for store, share in unit["stores"].items():
        if share <= 0:
            yield alert(f"no {store}", "bad", f"has no {store}")
        elif share < LOW_SHARE:
            yield alert(f"low {store}", "warning", f"is low on {store}: {share:.0%}")
    if unit["broken_off"] and not unit["aboard"]:  # An aircraft at its base is only waiting its turn.
        yield alert(f"off {unit['broken_off']}", "warning", f"has broken off: {unit['broken_off']}")
    if last_order and time - last_order["changed"] < _NEWS_FOR_S:
        action = last_order["action"].replace("_", " ")
        if last_order["state"] == "refused":
            yield alert(last_order["id"], "warning", f"has refused its order, {action}")
        else:
            yield alert(last_order["id"], "normal", f"has finished its order, {action}")


def _latest_news(orders: list[OrderEntry]) -> dict[str, OrderEntry]:
    """Return, by unit, the order that it last refused or finished, unless it has been given another since."""
    news: dict[str, OrderEntry] = {}
    for each in orders:
        if each["entity"] in news and each["time"] >= news[each["entity"]]["changed"]:
            del news[each["entity"]]
        last = news.get(each["entity"])
        is_news = each["state"] == "refused" or (each["state"] == "done" and each["points"])
        if is_news and (last is None or each["changed"] >= last["changed"]):
            news[each["entity"]] = each
    return news


def alerts(
    units: list[SeenUnit], orders: list[OrderEntry], contacts: list[SeenContact], time: float
) -> list[Alert]:
    """Return the gravest first."""
    last_orders = _latest_news(orders)
    found = [alert for unit in units for alert in _of_unit(unit, last_orders.get(unit["id"]), time)]
    for contact in reversed(contacts):
        if contact["affiliation"] == "hostile":
            text = f"{track_name(contact['track'])} is a hostile {contact['kind'] or 'contact'}"
            found.append(Alert(f"track {contact['track']}", "warning", text, track=contact["track"]))
    return sorted(found, key=lambda alert: ("bad", "warning", "normal").index(alert.tone))
