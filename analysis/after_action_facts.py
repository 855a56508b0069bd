"""What an after-action report says of a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from ..common.times import format_duration, to_s
from ..console.inquest import Inquest
from ..console.recorded import RecordedSource
from ..model.acts import UMPIRED
from ..model.entities import MUNITION_KINDS
from ..model.events import Event
from ..model.fields import PlainMap
from ..model.frames import Description, type_or_kind
from ..spatial_store.reading import Run
from .pages import Link

MAX_LISTED = 500


@dataclass
class WeaponUse:
    fired: int = 0
    hits: int = 0
    bursts: int = 0
    misses: int = 0


class Facts:
    def __init__(self, run: Run, replay: str | None = None) -> None:
        self.run, self.replay = run, replay
        self.title = f"Run {run.id}"
        self.end_s = run.end_time()
        self.counts = run.event_counts()
        self.samples = run.clock_samples()
        self.source = RecordedSource(run)
        self.inquest = Inquest(run, self.source)
        self.lives, self.losses = self.inquest.lives, self.inquest.losses
        self.fielded = Counter((unit.side, type_or_kind(unit)) for unit in self._units())
        self.weapons: defaultdict[tuple[str, str], WeaponUse] = defaultdict(WeaponUse)  # by side and weapon
        self.fire_times_s: defaultdict[str, list[float]] = defaultdict(list)  # by side
        self._landings_s: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self.hits: list[Event] = []  # the first few hundred
        self.burst_places: list[tuple[float, float]] = []
        for event in chain(run.events(("fire",)), self.inquest.detonations):
            self._count_shot(event)
        for key, use in self.weapons.items():
            if not use.fired:  # A formation's fire is recorded only as it lands.
                use.fired = len(self._landings_s[key])
                self.fire_times_s[key[0]] = sorted(self.fire_times_s[key[0]] + self._landings_s[key])
        self.orders = list(run.events(("order", "order_refused"), limit=MAX_LISTED))
        self.missions = list(run.events(("fire_mission",), limit=MAX_LISTED))

    def _units(self) -> Iterator[Description]:
        """One that the umpire took away and put back counts once, and one placed and taken away at once, never."""
        umpired = {(each.entity, to_s(each.time_us)) for each in self.run.events((UMPIRED,))}
        last_lives = {life.description.id: life for life in self.lives}
        for life in self.lives:
            unit = life.description
            is_undone = life.removed_s == life.created_s or last_lives[unit.id] is not life
            if unit.kind not in MUNITION_KINDS and not (is_undone and (unit.id, life.removed_s) in umpired):
                yield unit

    def when(self, time_s: float, entity: str | None = None, side: str | None = None) -> Link | str:
        """Return a time, which leads to that moment if the run has a replay."""
        text = format_duration(time_s)
        return (
            Link.into(text, self.replay, t=f"{time_s:.6f}", unit=entity, side=side) if self.replay else text
        )

    def _count_shot(self, event: Event) -> None:
        side, weapon = event.side or "unknown", str(event.data.get("weapon", "weapon"))
        use = self.weapons[side, weapon]
        if event.kind == "fire":
            use.fired += 1
            self.fire_times_s[side].append(to_s(event.time_us))
            return
        self._landings_s[side, weapon].append(to_s(event.time_us))
        target, radius_m = event.data.get("target"), event.data.get("radius_m")
        place = None if event.lon is None or event.lat is None else (event.lon, event.lat)
        if place and (target or radius_m):
            self.burst_places.append(place)
        if target:
            use.hits += 1
            if len(self.hits) < MAX_LISTED:
                self.hits.append(event)
        elif radius_m:
            use.bursts += 1
        else:
            use.misses += 1

    @property
    def scores(self) -> PlainMap:
        """Return the scores, with a label on those that read like a side's total but are the land model's own."""
        federates = self.run.scenario.get("data", {}).get("federates", ())
        land = {each.get("name") for each in federates if each.get("simulator") == "distillation"}
        teams = {life.description.side for life in self.lives if life.description.owner in land}
        partial = {
            f"{team}_{figure}" for team in teams for figure in ("losses", "alive") if len(federates) > 1
        }
        return {
            f"{name} (land agents only)" if name in partial else name: score
            for name, score in self.run.scores.items()
        }

    @property
    def sides(self) -> list[str]:
        in_play = {*(side for side, _ in self.fielded), *self.fire_times_s}
        return [side for side in self.run.sides if side in in_play] + sorted(in_play - set(self.run.sides))

    def loss_times_s(self, side: str) -> list[float]:
        return [loss.time_s for loss in self.losses if loss.side == side]

    @property
    def late_percent(self) -> float | None:
        measures = sum(sample.measures for sample in self.samples)
        return 100 * sum(sample.nt for sample in self.samples) / measures if measures else None
