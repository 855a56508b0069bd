"""The shapes with which a branch begins."""

from itertools import pairwise

from ..common.times import to_s, to_us
from ..hub.log_entries import Submitted
from ..hub.options import HUB
from ..model.game import Feature, Layers, changed_names, decode_layers
from ..spatial_store.layers import edits_at
from ..spatial_store.reading import Run
from .bases import Base, base_at, lines_after


def own_layers_at(run: Run, time_s: float) -> Layers:
    """The shapes that all runs share are not copied."""
    now, own = run.layers(), run.own_layers()
    shared = {
        name: [each for each in shapes if each not in own.get(name, ())]
        for name, shapes in now.items()
        if shapes != own.get(name)
    }
    tables = now.keys() - own.keys() - {"zones"}
    return {
        name: [each for each in shapes if each not in shared.get(name, ())]
        for name, shapes in _without_the_umpires(run, time_s).items()
        if name not in tables
    }


def _without_the_umpires(run: Run, time_s: float) -> Layers:
    """Of the changes made at one time, keep the store's own. The hub brings back those of the umpire's that stand.

    Only the record of inputs tells them apart, since a branch's table begins with the umpire's earlier shapes.
    """
    before, then = run.layers_at(time_s - to_s(1)) if time_s else run.first_layers(), run.layers_at(time_s)
    if before == then:
        return then
    lines, is_whole = lines_after(run, base_at(run, time_s - to_s(1)) if time_s else Base(), time_s)
    commits = (line.entry.commit for line in lines if isinstance(line.entry, Submitted))
    from_store = [
        decode_layers(each["layers"])
        for each in commits
        if each["layers"] and each["source"] == HUB and each["time_us"] == to_us(time_s)
    ]
    layers = {name: before.get(name, []) for name in before | then}
    for name, first in layers.items():
        for old, new in pairwise([first, *edits_at(run.database, run.id, name, time_s)]):
            if not is_whole or any(
                _is_as_stored(old, new, each[name]) for each in from_store if name in each
            ):
                layers[name] = _with_edit(layers[name], old, new)
    return layers


def _is_as_stored(old: list[Feature], new: list[Feature], stored: list[Feature]) -> bool:
    """Only the shapes that an edit changed can tell, since the umpire's are laid over the rest."""
    return {*changed_names(old, new)}.isdisjoint(changed_names(stored, new))


def _with_edit(shapes: list[Feature], old: list[Feature], new: list[Feature]) -> list[Feature]:
    if shapes == old:
        return new
    edited = {each.name for each in (*old, *new) if each not in old or each not in new}
    return [each for each in shapes if each.name not in edited] + [
        each for each in new if each.name in edited
    ]
