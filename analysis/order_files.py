"""Reads the files of ``--vary orders=a.yaml,b.yaml``."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ..common.errors import UserError
from ..common.settings import fold_key
from ..common.times import format_duration, to_s
from ..common.yaml_files import Document
from ..model.names import Names
from ..scenarios import Scenario
from ..scenarios.overrides import value_at
from .design import Factor, Levels

_NO_ORDERS = "none"


def read_order_files(scenario: Scenario, factors: Sequence[Factor], from_us: int | None) -> dict[str, str]:
    """Return, for each ``orders=FILE``, the override that adds its orders to the scenario's own."""
    return {
        f"{factor.key}={value}": _override(
            scenario, yaml.safe_load(value) if value[0] in "'\"" else value, from_us
        )
        for factor in factors
        if isinstance(factor, Levels) and fold_key(factor.key) == "orders"
        for value in factor.values
        if not value.startswith("[")  # That is a list of orders, as for --set.
    }


def _override(scenario: Scenario, name: str, from_us: int | None) -> str:
    own = list(value_at(scenario.data, "orders") or ())
    first_us = 0 if from_us is None else from_us + 1
    at_once = {"at": f"{to_s(first_us):.6f}s"}
    added = [] if name.lower() == _NO_ORDERS else _read(Path(name))
    names = Names((each.id, each.name) for each in scenario.game.forces or ())
    added = [_with_ids(each, names) for each in added]
    added = [each if value_at(each, "at") is not None else each | at_once for each in added]
    try:
        timed = scenario.with_overrides([_as_override(added)]).hub_options.orders
    except UserError as error:
        raise UserError(str(error).replace(_as_override(added), name)) from None
    for index, (time_us, order) in enumerate(timed):
        if from_us is not None and time_us < from_us:
            raise UserError(
                f"{name}: the order for {order.entity} at {format_duration(to_s(time_us))} is before the futures "
                f"begin, at {format_duration(to_s(from_us))}. Count from the game's start, or leave `at` out."
            )
        if time_us < first_us:
            added[index] = {
                key: each for key, each in added[index].items() if fold_key(key) != "at"
            } | at_once
    return _as_override(own + added)


def _with_ids(order: dict[str, Any], names: Names) -> dict[str, Any]:
    units = {key: each for key, each in order.items() if fold_key(key) in ("entity", "target")}
    return order | {key: names.find(str(each)) or each for key, each in units.items()}


def _as_override(orders: list[Any]) -> str:
    return "orders=" + yaml.safe_dump(orders, default_flow_style=True, width=math.inf).strip()


def _read(path: Path) -> list[dict[str, Any]]:
    data = Document.read(path).data
    if isinstance(data, dict) and len(data) == 1:
        data = value_at(data, "orders")
    if not (isinstance(data, list) and all(isinstance(each, dict) for each in data)):
        raise UserError(
            f"{path} must be a list of orders, such as: - {{entity: frigate, action: go_to, points: [[18, 57]]}}"
        )
    return data
