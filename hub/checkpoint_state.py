"""Takes the hub's half of a checkpoint from its parts, and sets them up again from one."""

import numpy as np

from ..bus.templates import Template
from ..model.game import decode_sides, encode_sides
from ..model.messages.to_hub import Commit, Ready
from .checkpoint_format import SavedCommit, SavedGame, SavedHub, SavedMember
from .commits import Departure, StampedCommit, read_commit
from .entities import Numbering
from .game_state import GameState
from .interest import Interest
from .mailbox import Mailbox, Notes, Unread
from .map_edits import MapEdit
from .member_states import DEPARTED, WORDS, State
from .members import Absence, Member, NextStep, SavedState
from .options import SCRIPT, HubOptions
from .ordering import Ordering
from .pace import Pace
from .roster import Roster
from .tape import Tape
from .umpired_shapes import UmpiredShapes


def capture(
    holders: list[Member], state: GameState, roster: Roster, pace: Pace, ordering: Ordering
) -> SavedHub:
    # Observers have nothing to save, and simply join again.
    departed = [each for each in roster.members.values() if each.has_played and each.state in DEPARTED]
    kept = {member.name: member for member in holders + departed}
    # Scripted orders come from the scenario again, so that a branch can change them.
    pending = [
        each for each in ordering.held() if each.source != SCRIPT and (each.outside or each.source in kept)
    ]
    # A commit may outlive the session that numbered its entities.
    numbered = dict.fromkeys(each.numbering for each in (*pending, *holders))
    numberings = {each: index for index, each in enumerate(numbered)}
    return {
        "time_us": pace.master.horizon_us,
        "safe_us": ordering.safe_us,
        "entities": state.entities.save(),
        "tuples": state.tuples.save(),
        "scores": state.scores.save(),
        "layers": state.edited_layers,
        "umpired_zones": state.umpired["zones"].save(),
        "umpired_weather": state.umpired["weather"].save(),
        "event_counts": dict(state.feed.event_counts),
        "displays": [
            {"source": source, "kind": shown.kind, "fields": shown.fields}
            for (source, _), shown in state.feed.displays.items()
        ],
        "pending": [save_commit(commit, numberings[commit.numbering]) for commit in pending],
        "numberings": [numbering.slots.tolist() for numbering in numberings],
        "members": {
            name: _save_member(member, name in roster.summoned, numberings.get(member.numbering))
            for name, member in kept.items()
        },
        "entries": state.log.entries if state.log.is_kept else None,
        "orders": state.orders.save(),
        "injects": state.injects.save(),
        "undoing": state.undoing.save(),
        "crossings": list(state.zones.crossings.items()),
        "sides": encode_sides(state.game.sides) if state.sides_are_edited else None,
        "direction": pace.save_direction(),
    }


def restore(
    game: SavedGame, options: HubOptions, state: GameState, roster: Roster, pace: Pace, ordering: Ordering
) -> None:
    saved = game.hub
    ordering.safe_us = saved["safe_us"]
    state.entities.restore(saved["entities"])
    state.tuples.restore(saved["tuples"])
    state.scores.restore(saved["scores"])
    state.adopt_layers(saved["layers"])
    state.umpired = {layer: UmpiredShapes(layer, saved.get(f"umpired_{layer}")) for layer in state.umpired}
    state.feed.event_counts.update(saved["event_counts"])
    pace.restore_direction(saved["direction"])
    if saved["orders"]:
        state.orders.restore(saved["orders"])
    if saved["injects"]:
        state.injects.restore(saved["injects"])
    state.zones.crossings.update(saved.get("crossings", ()))
    if "undoing" in saved:
        state.undoing.restore(saved["undoing"])
    if saved["sides"]:
        state.adopt_sides(decode_sides(saved["sides"]))
    for display in saved["displays"]:
        state.feed.show(display["source"], display["kind"], display["fields"])
    # The first entry is the game's own first, so a log that begins at a checkpoint must not have one.
    state.log.entries = 1 if saved["entries"] is None else saved["entries"]
    numberings = [Numbering(np.array(slots, np.int32)) for slots in saved["numberings"]]
    for name, member in saved["members"].items():
        if member["summoned"] and member["holds_clock"]:
            roster.summoned[name] = None
        is_listed = name in options.listed or name in roster.summoned
        restored = roster.members[name] = _restore_member(name, member, is_listed, game.federates.get(name))
        if member["numbering"] is not None:
            restored.numbering = numberings[member["numbering"]]
        if state.log.is_kept and restored.declared.replayable and name in game.federates:
            restored.tape = Tape(state.game)
            restored.tape.begin_with_save(game.federates[name], member["step_end_us"], member["progress_us"])
    roster.refresh()
    for commit in saved["pending"]:
        ordering.hold(restore_commit(commit, options, numberings[commit["numbering"]]))


def save_commit(commit: StampedCommit, numbering: int) -> SavedCommit:
    return {
        "time_us": commit.time_us,
        "source": commit.source,
        "commit": commit.contents.model_dump(exclude_defaults=True),
        "numbering": numbering,
        "taken_ids": commit.taken_ids,
        "arrival": commit.is_arrival,
        "departure": commit.departure,
        "outside": commit.outside,
        "layers": commit.layers,
        "urgent": commit.is_urgent,
        "change": commit.change,
        "map_edit": commit.map_edit and commit.map_edit.model_dump(by_alias=True, exclude_unset=True),
    }


def restore_commit(saved: SavedCommit, options: HubOptions, numbering: Numbering) -> StampedCommit:
    contents = Commit.model_validate(saved["commit"])
    commit = read_commit(saved["time_us"], saved["source"], contents, options.interactions, numbering)
    commit.taken_ids, commit.is_arrival = saved["taken_ids"], saved["arrival"]
    commit.departure = saved["departure"] and Departure(*saved["departure"])
    commit.outside, commit.layers, commit.is_urgent = saved["outside"], saved["layers"], saved["urgent"]
    commit.change = saved.get("change")
    if edit := saved.get("map_edit"):
        commit.map_edit = MapEdit.model_validate(edit)
    return commit


def _save_member(member: Member, is_summoned: bool, numbering: int | None) -> SavedMember:
    saved: SavedMember = {
        "ready": member.declared.model_dump(exclude={"types", "rebuilt"}),
        "command": member.command,
        "holds_clock": member.holds_clock,
        "in_play": member.in_play,
        "step_start_us": member.step.start_us,
        "step_end_us": member.step.end_us,
        "progress_us": member.step.progress_us,
        "in_setup": member.step.is_setup,
        "mail_from_us": member.mail_from_us,
        "serial": member.mailbox.serial,
        "unread": list(member.mailbox.unread),
        "watches": [template.encoded for template in member.mailbox.watches],
        "known_slots": member.interest.known_slots(),
        "notes": member.notes and member.notes.packed,
        "urgent_serial": member.urgent_serial,
        "summoned": is_summoned,
        "numbering": numbering,
    }
    if member.state in DEPARTED:
        saved["departure"] = WORDS[member.state], member.absence.problem
    return saved


def _restore_member(name: str, saved: SavedMember, listed: bool, data: bytes | None) -> Member:
    declared = Ready.model_validate(saved["ready"])
    word, problem = saved.get("departure", (WORDS[State.LEFT], None))
    departed = next(state for state in DEPARTED if WORDS[state] == word)
    return Member(
        name,
        listed,
        state=State.AWAITED if saved["holds_clock"] else departed,
        absence=Absence(problem=problem),
        holds_clock=saved["holds_clock"],
        has_played=True,
        in_play=saved["in_play"],
        mail_from_us=saved["mail_from_us"],
        command=saved["command"],
        declared=declared,
        step=NextStep(saved["step_start_us"], saved["step_end_us"], saved["progress_us"], saved["in_setup"]),
        interest=Interest(declared.area, declared.domains, saved["known_slots"]),
        mailbox=Mailbox(saved["serial"], map(Unread._make, saved["unread"]), map(Template, saved["watches"])),
        notes=None if saved["notes"] is None else Notes(saved["notes"]),
        saved=None if data is None else SavedState(data, saved["serial"]),
        urgent_serial=saved["urgent_serial"],
    )
