"""How simulators declare what they store. It is stored by name, and never by position or as an array's layout.

To rename an attribute, give it its stored name as an alias: ``pace: Annotated[float, Field(alias="speed")]``.
To store something else, change the declaration and add a migration.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from ...common.errors import UserError
from ...model.fields import PlainMap

Migration = Callable[[PlainMap, str], PlainMap]  # From one version to the next, given the federate's name.
Point = tuple[float, float]


class Saved(BaseModel):
    """A stored record. A field may hold the simulator's own dataclasses, of which it takes copies.

    One that ``mirrors`` a class must have a field for each of its attributes.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        from_attributes=True,
        populate_by_name=True,
        revalidate_instances="always",
        defer_build=True,
    )
    mirrors: ClassVar[type | None] = None
    migrations: ClassVar[tuple[Migration, ...]] = ()  # From version 1, then from version 2, and so on.

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if cls.mirrors:
            unmatched = cls.model_fields.keys() ^ cls.mirrors.__annotations__.keys()
            assert not unmatched, f"{cls.__name__} and {cls.mirrors.__name__} differ in {sorted(unmatched)}"

    @classmethod
    def of(cls, live: object) -> Self:
        return cls.model_validate(live)

    def as_live(self) -> PlainMap:
        """Return the fields as the simulator names and holds them."""
        return {name: _live(value) for name, value in self}

    def write(self) -> PlainMap:
        return {"version": len(self.migrations) + 1, **self.model_dump(by_alias=True)}

    @classmethod
    def read(cls, stored: Mapping[str, Any], owner: str) -> Self:
        """Take what `write` returned, in this release or an earlier one."""
        fields = dict(stored)
        version = fields.pop("version", 1)
        if version > len(cls.migrations) + 1:
            raise UserError(f"{owner} was saved by a later release of Warclock. Resume it with that release.")
        try:
            for migrate in cls.migrations[version - 1 :]:
                fields = migrate(fields, owner)
            return cls.model_validate(fields)
        except (KeyError, ValueError) as error:
            where = error.errors()[0]["loc"] if isinstance(error, ValidationError) else error.args[:1]
            raise UserError(
                f"What {owner} saved cannot be read ({'.'.join(map(str, where))}). "
                "Resume it with the release and the scenario that saved it."
            ) from None


def _live(value: Any) -> Any:
    if isinstance(value, Saved) and value.mirrors:
        return value.mirrors(**value.as_live())
    if isinstance(value, list):
        return [_live(each) for each in value]
    if isinstance(value, dict):
        return {key: _live(each) for key, each in value.items()}
    return value


class SavedTable(Saved):
    shape: tuple[int, ...]
    columns: dict[str, bytes]


class Columns:
    """The stored columns of an array of records: those listed by type, or else all as it has them.

    ``aliases`` has any that the array names otherwise.
    """

    def __init__(
        self, live: np.dtype[Any], aliases: Mapping[str, str] | None = None, **names_by_type: str
    ) -> None:
        self.types = {
            name: np.dtype(f"<{code}") for code, names in names_by_type.items() for name in names.split()
        }
        stored_names = {live_name: name for name, live_name in (aliases or {}).items()}
        self.types = self.types or {stored_names.get(name, name): live[name] for name in live.names or ()}
        self._live, self._live_names = live, {name: (aliases or {}).get(name, name) for name in self.types}
        stored = {(self._live_names[name], kind) for name, kind in self.types.items()}
        unmatched = stored ^ {(name, live[name]) for name in live.names or ()}
        assert not unmatched, f"stored and live columns differ in {sorted(name for name, _ in unmatched)}"

    def save(self, rows: NDArray[Any]) -> SavedTable:
        columns = {name: rows[live_name].tobytes() for name, live_name in self._live_names.items()}
        return SavedTable(shape=rows.shape, columns=columns)

    def restore(self, table: SavedTable) -> NDArray[Any]:
        rows = np.zeros(table.shape, self._live)
        for name, live_name in self._live_names.items():
            rows[live_name] = np.frombuffer(table.columns[name], self.types[name]).reshape(table.shape)
        return rows

    def from_memory(self, data: bytes, shape: tuple[int, ...] = (-1,)) -> SavedTable:
        """Read a table of version 1: aligned records of the stored columns, in their order here."""
        rows = np.frombuffer(data, np.dtype(list(self.types.items()), align=True)).reshape(shape)
        return SavedTable(shape=rows.shape, columns={name: rows[name].tobytes() for name in self.types})


def named(names: str, values: Any) -> PlainMap:
    """Name the values of a record that an old version stored by position."""
    return dict(zip(names.split(), values, strict=True))
