"""Finds where a stored game goes on from, and says what of the user's changes cannot take effect."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..common.errors import UserError
from ..common.settings import fold_key
from ..common.times import format_duration, parse_time, to_s, to_us
from ..console.launch import ConsoleIdentity
from ..federate.configuring import parse_assignment
from ..hub.log_entries import Script, Stepped, lacking_outputs
from ..hub.options import Earlier, HubOptions
from ..model.game import Layers
from ..model.interactions import Order
from ..scenarios import Scenario
from ..spatial_store import file_copies, input_log
from ..spatial_store.locations import is_postgis, journal_root
from ..spatial_store.reading import Run, open_store
from ..spatial_store.records import RecordedScenario, RunInfo
from .amending import (
    PACE_KEYS,
    edited_files,
    injects_named,
    is_brought_out,
    layers_named,
    recorded_scenario,
    refuse_fired,
    refuse_other_forces,
    umpires_edits,
)
from .bases import Base, base_at, lines_after
from .branch_layers import own_layers_at


class Origin(NamedTuple):
    """Where a game goes on from."""

    run_id: int
    time_s: float
    base: Base
    script: Script | None  # from there to that time
    is_same_run: bool
    console: ConsoleIdentity | None
    first_layers: Layers
    own_layers: Layers  # the run's features from here on
    replaced_layers: frozenset[str]
    resumed: frozenset[str]  # see `HubOptions`
    earlier: Earlier | None
    orders: list[tuple[int, Order]]
    recorded: RecordedScenario  # the parent's, with its `earlier` brought up to date

    def options(self, options: HubOptions) -> HubOptions:
        return replace(options, resumed=self.resumed, earlier=self.earlier, orders=self.orders)

    def describe(self, info: RunInfo) -> RunInfo:
        """Return what the store is to be told of the run."""
        then, paths = self.recorded, info.scenario["paths"]
        copied = {named: then["paths"][named] for named, path in paths.items() if is_brought_out(Path(path))}
        scenario: RecordedScenario = {
            **info.scenario,
            "paths": then["paths"] | paths | copied,
            "copies": then.get("copies", {}),
            "earlier": then.get("earlier", []),
            "earlier_copies": then.get("earlier_copies", []),
        }
        info = info._replace(
            scenario=scenario,
            features=[feature for layer in self.own_layers.values() for feature in layer],
            checkpoint_id=self.base.checkpoint_id,
        )
        if self.is_same_run:
            return info._replace(resumes=self.run_id, replaced_layers=sorted(self.replaced_layers))
        return info._replace(branch=(self.run_id, to_us(self.time_s)))


class _Way(NamedTuple):
    base: Base
    time_us: int
    script: Script | None
    is_same_run: bool = False
    remark: str | None = None


def _way_to_the_end(run: Run, store: str) -> _Way:
    if run.outcome is None and not _has_lost_its_journal(run, store):
        raise UserError(
            f"Run {run.id} is still being played. Stop it first, or start a branch with `warclock branch`."
        )
    if run.was_rewound:
        raise UserError(
            f"Run {run.id} was left behind: {run.reason} Leave out --run to go on with the latest. To take this one "
            f"up again, use: warclock branch STORE --run {run.id} --at {shlex.quote(format_duration(run.end_time()))}"
        )
    base, end_us = base_at(run, None), to_us(run.end_time())
    if run.outcome == "interrupted" and run.branched_at and end_us < to_us(run.branched_at):
        # Its record has only the steps that had been done again. Its parent's has them all.
        at = format_duration(run.branched_at)
        raise UserError(
            f"Run {run.id} was cut off while it went back to T+{at}. To go there again, add: "
            f"--run {run.parent_id} --at {shlex.quote(at)} --paused"
        )
    lines, is_whole = lines_after(run, base, math.inf)
    if base.first_entry is None or not (lines or base.data):
        if base.data is None and end_us:
            raise _no_checkpoint(run, None)
        return _Way(base, base.time_us, None, is_whole and end_us == base.time_us and run.outcome is not None)
    time_us = max(base.time_us, lines[-1].horizon_us if lines else 0, end_us if is_whole else 0)
    lacking = lacking_outputs(lines)
    if is_whole and not lacking and run.outcome is not None:
        return _Way(base, time_us, Script(lines, time_us, recorded_until=base.first_entry + len(lines)), True)
    remark = (
        f"The store lacks the end of run {run.id}'s journal, so its last steps are done again, as a new run."
    )
    return _Way(base, time_us, Script(lines, time_us, lacking), remark=remark)


def _has_lost_its_journal(run: Run, store: str) -> bool:
    """A GeoPackage that was copied in mid-game, or after a crash, has left its journal behind."""
    return (
        not is_postgis(store) and run.journal is not None and not (journal_root(store) / run.journal).exists()
    )


def _way_to(run: Run, time_s: float, as_typed: str) -> _Way:
    base, time_us = base_at(run, time_s), to_us(time_s)
    if base.time_us == time_us:
        return _Way(base, time_us, None)
    lines, is_whole = lines_after(run, base, time_s)
    if base.first_entry is not None and is_whole and (base.data or input_log.is_kept(run.database, run.id)):
        return _Way(base, time_us, Script(lines, time_us, lacking_outputs(lines)))
    # Times are printed without their fractions.
    found = run.checkpoint(time_s + 1 - to_s(1) if time_s % 1 == 0 else time_s)
    if found is None:
        raise _no_checkpoint(run, as_typed)
    base = base_at(run, to_s(found[1].time_us + 1))
    remark = f"Run {run.id} has no record of its inputs there, so it goes on from a checkpoint."
    return _Way(base, base.time_us, None, remark=remark)


def _no_checkpoint(run: Run, at: str | None) -> UserError:
    return UserError(
        f"Run {run.id} has no record of its inputs, and no checkpoint{'' if at is None else f' at or before {at}'}."
    )


def find_origin(
    store: str,
    run_number: int | None,
    at: str | float | None,
    overrides: Sequence[str],
    known: Scenario | None = None,
) -> tuple[Scenario, Origin, list[str]]:
    """Return the scenario to go on with, where from, and what to tell the user.

    With no time, that is the run's last acknowledged step. ``known`` is its scenario, if that is loaded already.
    """
    keys = {text: fold_key(parse_assignment(text)[0][0]) for text in overrides}
    with open_store(store) as opened:
        parent = opened.run(run_number)
        if at is None:
            way = _way_to_the_end(parent, store)
        elif isinstance(at, str):
            parent.check_time(time_s := parse_time(at, parent.start))
            way = _way_to(parent, time_s, at)
        else:
            way = _way_to(parent, at, format_duration(at))
        time_s, has_past = to_s(way.time_us), way.base.data is not None or way.script is not None
        refuse_other_forces(overrides if has_past else ())
        overrides = [text for text in overrides if not (has_past and keys[text] == "seed")]
        edited = edited_files(parent, time_s) if has_past else frozenset[str]()
        changes = [*umpires_edits(parent, time_s, overrides), *overrides]
        scenario = recorded_scenario(parent, time_s, changes, None if edited else known)
        _check(scenario, parent, way)
        settings = {*keys.values()} - PACE_KEYS - {"seed", "zones", "weather", "coast"}
        is_amended = has_past and bool(edited or settings)
        before = recorded_scenario(parent, time_s, (), None if is_amended else scenario, edited)
        if is_amended:
            refuse_fired(parent, time_s, before, scenario, overrides)
        replaced = layers_named(overrides)
        first_layers = parent.first_layers()
        own_layers = parent.own_layers() if at is None else own_layers_at(parent, time_s)
    has_steps = way.script is not None and any(isinstance(line.entry, Stepped) for line in way.script.lines)
    rebuilt_as = before if has_steps else scenario
    then = rebuilt_as.hub_options
    earlier = [each for each in parent.scenario.get("earlier", ()) if each[0] <= time_s]
    earlier_copies = [each for each in parent.scenario.get("earlier_copies", ()) if each[0] <= time_s]
    copies = file_copies.copies_at(parent.scenario, time_s)
    console = parent.scenario.get("console")
    origin = Origin(
        parent.id,
        time_s,
        way.base,
        way.script,
        way.is_same_run,
        ConsoleIdentity(**console) if console else None,
        first_layers,
        own_layers | {name: scenario.game.features(name) for name in replaced},
        replaced,
        # A branch is another attempt, so it does not stand just because the game stood at that time.
        frozenset({"rate", "tempo", *(["pause"] if at is None else [])} - {*keys.values()}),
        Earlier(
            rebuilt_as.game,
            then.listed,
            then.standby,
            then.unlisted,
            then.injects,
            injects_named(scenario, overrides),
        )
        if is_amended
        else None,
        [each for each in before.hub_options.orders if has_past and each[0] <= way.time_us]
        + [each for each in scenario.hub_options.orders if not has_past or each[0] > way.time_us],
        {
            **parent.scenario,
            "earlier": [*earlier, (time_s, before.for_the_record()["data"])] if is_amended else earlier,
            "copies": copies,
            "earlier_copies": [*earlier_copies, (time_s, copies)] if edited else earlier_copies,
        },
    )
    lines = [
        f"Going on from run {parent.id} at {format_duration(time_s)}.",
        *([way.remark] if way.remark else []),
    ]
    if has_past:
        lines += _what_stays(scenario, before, parent, {*keys.values()})
    return scenario, origin, lines


def _check(scenario: Scenario, parent: Run, way: _Way) -> None:
    if scenario.game.lockstep != parent.lockstep:
        raise UserError(
            "A game cannot change to or from lockstep once it has begun. Leave that setting as it was."
        )
    until_us = scenario.hub_options.until_us
    # One that was cut off in its last steps, or before it could record its result, may still do that.
    has_more = way.time_us > way.base.time_us or parent.outcome == "interrupted"
    is_unfinished = way.is_same_run and parent.outcome != "finished" and has_more
    if until_us is not None and (until_us < way.time_us or (until_us == way.time_us and not is_unfinished)):
        raise UserError(
            f"Run {parent.id} would go on from {format_duration(to_s(way.time_us))}, which is not before its end. "
            "Give a later one with --until."
        )


def _what_stays(scenario: Scenario, before: Scenario, parent: Run, keys: set[str]) -> Iterator[str]:
    for path in scenario.changed_files(parent.scenario):
        if path == scenario.source:
            yield f"{path} has changed, but a game goes on with the scenario that it recorded. Give changes with --set."
        else:
            yield f"{path} has changed. It counts from here on, but cannot change what has already been set up."
    if copied := [named for named, path in scenario.paths.items() if is_brought_out(path)]:
        yield f"The store's copy stands in for {', '.join(copied)}."
    if "seed" in keys:
        yield "The seed cannot change here: each federate goes on with its saved random numbers."
    then = before.hub_options.listed
    for name, listing in scenario.hub_options.listed.items():
        if then.get(name, listing).settings != listing.settings:
            yield (
                f"{name} takes its new settings from here on. They cannot change which units it has, "
                "or their saved positions, health and ammunition."
            )
