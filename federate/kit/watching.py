"""Notices what a simulator changes in a unit's mappings, and brings its lists and arrays back as they were.

A change inside a list, mapping or array tells no one. So a unit that holds any is packed at the end of each step,
and compared with the last time. One that holds only numbers, text and tuples costs nothing.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from .ledger import Ledger

Path = tuple[Any, ...]  # the keys and indexes that lead to a part of a value

UNSET: Any = object()
_LIST = "list"


class Watched(dict[str, Any]):
    """A mapping that tells of its changes. Its values must be replaced, and never changed in place."""

    __slots__ = ("_id", "_ledger")

    def __init__(self, ledger: Ledger, id: str, items: Any = ()) -> None:
        super().__init__(items)
        self._ledger, self._id = ledger, id

    def __setitem__(self, key: str, value: Any) -> None:
        if self.get(key, UNSET) != value:
            super().__setitem__(key, value)
            self._ledger.changed[self._id] = None

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key)
        self._ledger.changed[self._id] = None

    def __ior__(self, items: Any) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.update(items)
        return self

    def pop(self, key: str, default: Any = None) -> Any:
        if key in self:
            self._ledger.changed[self._id] = None
        return super().pop(key, default)

    def popitem(self) -> tuple[str, Any]:
        self._ledger.changed[self._id] = None
        return super().popitem()

    def clear(self) -> None:
        while self:
            self.popitem()

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, *items: Any, **named: Any) -> None:
        for key, value in dict(*items, **named).items():
            self[key] = value

    def put(self, key: str, value: Any) -> None:
        """Set a value, or take it away if it is None or an empty mapping."""
        if value is None or value == {}:
            self.pop(key)
        else:
            self[key] = value

    def become(self, items: Mapping[str, Any]) -> None:
        for key in self.keys() - items.keys():
            del self[key]
        self.update(items)


class DeeplyWatched(Watched):
    """Its values may be changed in place too."""

    __slots__ = ()

    def __setitem__(self, key: str, value: Any) -> None:
        ledger, old = self._ledger, self.get(key, UNSET)
        if self._id in ledger.packed or is_mutable(value):
            ledger.packed.setdefault(self._id, b"")
            dict.__setitem__(self, key, value)  # Even if it is equal, since this is the one that may change.
            if type(old) is not type(value):  # A list packs as a tuple does.
                ledger.changed[self._id] = None
        elif old != value:
            dict.__setitem__(self, key, value)
            ledger.changed[self._id] = None


def is_mutable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:  # It is a list, mapping or array, or a tuple with one in it.
        return True
    return False


def lists_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Yield where each list and array is, with its type, since plain data comes back with tuples for both."""
    if isinstance(value, np.ndarray):
        yield path, value.dtype.str
    elif isinstance(value, list):
        yield path, _LIST
    if isinstance(value, dict | list | tuple):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from lists_in(each, (*path, key))


def with_lists(value: Any, lists: Mapping[Path, str], path: Path) -> Any:
    """Return a copy of plain data, with what `lists_in` found in it put back."""
    if (kind := lists.get(path)) not in (None, _LIST):
        return np.array(value, kind)
    if isinstance(value, dict):
        return {key: with_lists(each, lists, (*path, key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        items = [with_lists(each, lists, (*path, index)) for index, each in enumerate(value)]
        return items if kind else tuple(items)
    return value
