"""The parts of an after-action report that say why: moments, losses, decisions, supply and each side's picture."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..common.times import format_duration, to_s
from ..console.inquest import outcome_of
from ..model.entities import MUNITION_KINDS
from ..model.geodesy import distance_m
from ..model.injects import FIRED
from ..model.picture import Entities
from ..model.unit_summary import summarise
from ..model.view.correspondence import MESSAGE
from ..spatial_store.marks import read_marks
from .after_action_facts import MAX_LISTED, Facts
from .pages import Page

MOST_EXPLAINED = 50
_SAMPLES = 48
_MOST_STORES = 6


class PictureError(NamedTuple):
    """How one side's tracks stood to the truth, at one time."""

    held_percent: float  # of its enemies' living units
    error_km: float  # the median, over its tracks of living units
    false_tracks: int  # of units that were dead or gone


class Lessons:
    def __init__(
        self,
        page: Page,
        facts: Facts,
        colours: dict[str, str],
        time_axis: Callable[[Axes], None],
        unit_s: float,
    ) -> None:
        self._page, self._facts, self._colours = page, facts, colours
        self._time_axis, self._unit_s = time_axis, unit_s

    def moments(self) -> None:
        run = self._facts.run
        if marks := read_marks(run.database, run.id):
            self._page.heading("Moments")
            self._page.table(
                ["Time", "Note"],
                [(self._facts.when(each.time, each.entity, each.side), each.note) for each in marks],
            )

    def injects(self) -> None:
        fired = list(self._facts.run.events([FIRED], limit=MAX_LISTED))
        if fired:
            self._page.heading("Injects")
            rows = [(self._facts.when(to_s(each.time_us), None), each.text) for each in fired]
            total = self._facts.counts[FIRED]
            caption = f"The first {len(rows)} of {total:,}" if total > len(rows) else "As they fired"
            self._page.table(["Time", "Inject"], rows, caption)

    def why(self) -> None:
        page, inquest = self._page, self._facts.inquest
        if not inquest.losses:
            return
        page.subheading("Why each was lost")
        if len(inquest.losses) > MOST_EXPLAINED:
            page.text(
                f"These are the first {MOST_EXPLAINED} of {len(inquest.losses):,}. Replay explains them all."
            )
        if not self._facts.replay:
            page.text("If you open this report from a replay, each time is a link to its moment.")
        for loss in inquest.losses[:MOST_EXPLAINED]:
            rows = [
                (self._facts.when(each.time, each.entity), each.topic, each.text)
                for each in inquest.explain(loss)
            ]
            caption = f"{format_duration(loss.time_s)}: {inquest.name_of(loss.entity)}, {loss.side}"
            if cause := inquest.cause_of(loss):
                caption += f", to {cause}"
            page.table(["Time", "", "What happened"], rows, caption, folded=True)

    def decisions(self) -> None:
        facts = self._facts
        by_seat: defaultdict[str, list[tuple[float, str | None, str, str]]] = defaultdict(list)
        for order in facts.run.orders():
            by_seat[order["author"]].append(
                (order["time"], order["entity"], order["text"], outcome_of(order))
            )
        for event in facts.run.events([MESSAGE]):
            by_seat[event.source].append((to_s(event.time_us), None, event.text, ""))
        players = {*facts.source.world(0).seats, *facts.run.sides}
        simulators = {life.description.owner for life in facts.lives} - players
        if seats := sorted(by_seat.keys() - simulators):
            self._page.subheading("Each seat's decisions")
        for seat in seats:
            found = by_seat[seat]
            rows = [
                (self._facts.when(time_s, entity), facts.inquest.name_of(entity), text, outcome)
                for time_s, entity, text, outcome in sorted(found, key=lambda each: each[0])[:MAX_LISTED]
            ]
            count = f"the first {len(rows)} of {len(found):,}" if len(found) > len(rows) else len(rows)
            self._page.table(
                ["Time", "Unit", "Order or message", "Outcome"], rows, f"{seat} ({count})", folded=True
            )

    @cached_property
    def _samples(self) -> list[tuple[float, Entities]]:
        return [
            (each, self._facts.run.state_at(each))
            for each in np.linspace(0, self._facts.end_s, _SAMPLES).tolist()
        ]

    def _plot(self, axes: Axes, title: str, by_side: dict[str, list[float]]) -> None:
        times = [time_s / self._unit_s for time_s, _ in self._samples]
        for side, values in by_side.items():
            axes.plot(times, values, color=self._colours.get(side), label=side)
        self._time_axis(axes)
        axes.set(title=title, ylim=(0, 105 if title.endswith("(%)") else None))
        axes.legend()

    def supply(self) -> None:
        levels = [supply_percent(entities) for _, entities in self._samples]
        keys = sorted({key for each in levels for key in each})
        stores = [name for name, _ in Counter(store for store, _ in keys).most_common(_MOST_STORES)]
        if not stores:
            return
        self._page.heading("Supply")
        caption = "The mean share of full stock, over each side's living units that carry it."
        with self._page.figure(caption, len(stores), height_in=2.6) as panels:
            for axes, store in zip(panels, stores, strict=True):
                sides = {
                    key[1]: [each.get(key, np.nan) for each in levels] for key in keys if key[0] == store
                }
                self._plot(axes, f"{store} (%)", sides)

    def pictures(self) -> None:
        facts = self._facts
        if not facts.counts.get("contact"):
            return
        errors = {side: [picture_error(facts, side, *each) for each in self._samples] for side in facts.sides}
        errors = {
            side: found for side, found in errors.items() if any(each.held_percent >= 0 for each in found)
        }
        if not errors:
            return
        self._page.heading("Each side's picture")
        titles = ("Enemy units held (%)", "Median error of tracks (km)", "Tracks of units dead or gone")
        with self._page.figure("Each side's tracks, set against the truth.", 3, height_in=2.6) as panels:
            for index, (axes, title) in enumerate(zip(panels, titles, strict=True)):
                self._plot(
                    axes, title, {side: [each[index] for each in found] for side, found in errors.items()}
                )


def supply_percent(entities: Entities) -> dict[tuple[str, str], float]:
    """Return the mean level, by store and side."""
    shares = defaultdict(list)
    for unit in entities:
        for store, share in summarise(unit)["stores"].items() if unit.health > 0 else ():
            shares[store, unit.side].append(share)
    return {key: 100 * sum(found) / len(found) for key, found in shares.items()}


def picture_error(facts: Facts, side: str, time_s: float, entities: Entities) -> PictureError:
    living = {each.id: each for each in entities if each.health > 0}
    tracks = facts.source.tracks(side, time_s)
    relations = facts.source.world(time_s).relations
    enemies = {
        id
        for id, each in living.items()
        if each.kind not in MUNITION_KINDS and relations.hostile(side, each.side)
    }
    misses_m = [
        float(distance_m(track.report.lon, track.report.lat, unit.lon, unit.lat))
        for track in tracks
        if (unit := living.get(track.target))
    ]
    held = 100 * len(enemies & {each.target for each in tracks}) / len(enemies) if enemies else np.nan
    return PictureError(
        held, float(np.median(misses_m)) / 1000 if misses_m else np.nan, len(tracks) - len(misses_m)
    )
