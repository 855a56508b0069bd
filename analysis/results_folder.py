"""The folder that a batch or tournament fills, and from which it resumes.

The journal is the record. The CSV file follows it, so a spreadsheet that saves over the CSV harms nothing.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

from filelock import FileLock, Timeout

from ..common.errors import UserError
from ..common.whole_files import write_whole
from .csv_files import csv_text, write_csv
from .worker_process import Failure

FORMAT_VERSION = 1
RELEASE = version("warclock")
MAX_ROWS = 1_000_000
PLAN_FILE, _JOURNAL_FILE = "plan.json", "journal.jsonl"
BUNDLE_FILE, START_FILE, PAST_FILE = "scenario.pack", "start.pack", "past.pack"
SUMMARY_FILE, REPORT_FILE, LOGS_FOLDER = "summary.csv", "report.html", "logs"
_OWN_NAMES = (_JOURNAL_FILE, SUMMARY_FILE, REPORT_FILE, BUNDLE_FILE, START_FILE, PAST_FILE, LOGS_FOLDER)
_TRACEBACK_LENGTH = 4000

TableRow = dict[str, Any]  # cells by heading; a batch's headings are its scenario's own


class Design(TypedDict):
    keys: list[str]
    points: Sequence[Sequence[str]]
    start: NotRequired[str]  # the digest of the moment that futures go on from
    orders: NotRequired[str]  # and that of the varied files of orders


class Plan(TypedDict, total=False):
    """All that must match for a folder's rows to be reused."""

    version: int
    release: str | None  # of Warclock, when the folder was made. It alone need not match.
    command: str
    scenario: str  # its bundle's digest
    first_seed: int
    design: Design  # of a batch
    list_of_AIs: list[str]  # of a tournament, as is the next
    time_limit: Sequence[float]
    decide_every: str  # of a tournament of agents


class Entry(TypedDict):
    """A line of the journal."""

    number: int
    row: TableRow
    overrides: list[str]  # They make the scenario play this row's game.
    wall_s: float
    failure: NotRequired[str]
    counted: NotRequired[list[str]]  # in a batch: the cells that are counts
    losses: NotRequired[Sequence[Sequence[Any]]]  # see `Tally`, for the next too
    refusals: NotRequired[list[str]]
    expected: NotRequired[dict[str, float]]  # in a tournament: the scores that the game gives as a federation
    agents: NotRequired[dict[str, str]]  # in a tournament of agents: each side's


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise UserError(f"That makes {count:,} games, and the limit is {MAX_ROWS:,}. Give fewer --seeds.")


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_FILE
    try:
        plan = json.loads(path.read_text(encoding="utf-8-sig"))
        format_version = plan["version"]
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Give the --out folder of a batch or tournament."
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(f"{path} is damaged, or is not Warclock's. Use another folder.") from None
    if format_version != FORMAT_VERSION:
        raise UserError(
            f"{path} is in format {format_version!r}, and this Warclock reads {FORMAT_VERSION}. Upgrade it."
        )
    return plan


def read_journal(folder: Path) -> dict[int, Entry]:
    """Return the last entry for each number. A line that a crash cut short is skipped, so its run is redone."""
    entries: dict[int, Entry] = {}
    if (folder / _JOURNAL_FILE).is_file():
        with (folder / _JOURNAL_FILE).open("rb") as journal:
            for line in journal:
                try:
                    entry = json.loads(line)
                    if isinstance(entry["row"], dict) and isinstance(entry["overrides"], list):
                        entries[int(entry["number"])] = entry
                except (ValueError, KeyError, TypeError):
                    continue
    return entries


class ResultsFolder:
    """Holds the folder against other writers."""

    def __init__(
        self, path: Path, plan: Plan, table_name: str, order: Callable[[set[str]], Sequence[str]]
    ) -> None:
        """``order`` puts the headings that the rows have into the table's order."""
        self.path = path
        self.table = path / table_name
        self.entries: dict[int, Entry] = {}
        self._plan = json.loads(json.dumps({"version": FORMAT_VERSION, **plan}))
        self.release: str | None = RELEASE
        self._order = order
        self._headings: Sequence[str] = ()
        self._lock = FileLock(path / ".lock", timeout=0)

    def __enter__(self) -> Self:
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            self._check_plan()
            try:
                self._lock.acquire()
            except Timeout:
                raise UserError(
                    f"Another command is writing to {self.path}. Wait, or change --out."
                ) from None
            write_whole(self.path / PLAN_FILE, json.dumps(self._plan | {"release": self.release}, indent=1))
            self.entries = read_journal(self.path)
            self._append(self.path / _JOURNAL_FILE, "\n" if self._journal_is_cut_short() else "")
            self.write_table()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _check_plan(self) -> None:
        if (self.path / PLAN_FILE).exists():
            earlier = read_plan(self.path)
            self.release = earlier.get("release")
            if differing := [key for key in self._plan if earlier.get(key) != self._plan[key]]:
                cause = (
                    ""
                    if self.release == RELEASE
                    else " Another release made it, and bundled scenarios change."
                )
                raise UserError(
                    f"{self.path} holds results with a different {differing[0].replace('_', ' ')}.{cause} To resume, "
                    "repeat the command and files that made it. Otherwise give another --out folder."
                )
            return
        if clashing := [name for name in (self.table.name, *_OWN_NAMES) if (self.path / name).exists()]:
            raise UserError(f"{self.path / clashing[0]} would be overwritten. Give another --out folder.")

    def _journal_is_cut_short(self) -> bool:
        path = self.path / _JOURNAL_FILE
        if not path.exists() or not path.stat().st_size:
            return False
        with path.open("rb") as journal:
            journal.seek(-1, 2)
            return journal.read() != b"\n"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot write {error.filename or self.path}: {error.strerror}. "
                "Put that right, or choose another --out folder, and run the command again."
            ) from None

    def _append(self, path: Path, text: str) -> None:
        with self._writing(), path.open("ab") as file:
            file.write(text.encode())

    def needs(self, number: int) -> bool:
        """Say whether a row is still to be played, as one that failed is."""
        return number not in self.entries or "failure" in self.entries[number]

    def add(self, entry: Entry, failure: Failure | None) -> None:
        entry = {**entry, "wall_s": round(entry["wall_s"], 4)}
        if failure:
            entry["failure"] = failure.traceback[-_TRACEBACK_LENGTH:] or failure.message
        self._append(self.path / _JOURNAL_FILE, json.dumps(entry) + "\n")
        self.entries[entry["number"]] = entry
        row = entry["row"]
        if row.keys() <= set(self._headings):
            self._append(self.table, csv_text([_cells(row, self._headings)]))
        else:
            self.write_table()

    def rows(self) -> list[TableRow]:
        """A figure that any game counted is 0 in each finished game that never mentioned it."""
        zeros = {name: 0 for entry in self.entries.values() for name in entry.get("counted", ())}
        rows = (self.entries[number]["row"] for number in sorted(self.entries))
        return [zeros | row if row.get("status") == "ok" else row for row in rows]

    def write_table(self) -> None:
        """Write the whole CSV file again, in order."""
        rows = self.rows()
        self._headings = self._order({heading for row in rows for heading in row})
        write_csv(self.table, self._headings, (_cells(row, self._headings) for row in rows))


def _cells(row: TableRow, headings: Sequence[str]) -> list[Any]:
    """A game that finished with no event of some kind had 0 of them."""
    none_counted = 0 if row.get("status") == "ok" else None
    return [row.get(name, none_counted if name.startswith("events.") else None) for name in headings]
