"""The APP-6 symbols of a run's units, as QGIS's markers."""

import base64
from collections import defaultdict
from typing import NamedTuple

from ...model.frames import type_or_kind
from ...model.symbols import MAX_SYMBOLS, symbols, view_box
from ...model.view.sight import directors_affiliation, sidc_of
from ..reading import Run

_MM_PER_UNIT = 0.04  # of a symbol's own units, in which a friend's frame is 150 wide
_CENTRE = 100.0


class Marker(NamedTuple):
    label: str
    sidc: str
    domain: str
    kind: str
    svg: str  # as QGIS embeds it
    width_mm: float
    offset_mm: str  # which puts the frame's middle on the unit, whatever marks stand round it


def markers(run: Run) -> dict[str, list[Marker]]:
    """Return each side's markers, as the director's map has them."""
    units = (life.description for life in run.lifetimes())
    labels = {(it.side, sidc_of(it), it.domain, it.kind): type_or_kind(it) for it in units}
    seen_as = {side: directors_affiliation(run.sides, side) for side, *_ in labels}
    coded = dict.fromkeys((seen_as[side], sidc) for side, sidc, *_ in labels if sidc)
    drawn, found = symbols([*coded][:MAX_SYMBOLS]), defaultdict[str, list[Marker]](list)
    for (side, sidc, domain, kind), label in sorted(labels.items()):
        if svg := drawn.get(f"{seen_as[side]} {sidc}") or drawn.get(f"{seen_as[side]} {domain} {kind}"):
            left, top, width, height = view_box(svg)
            offsets = (start + size / 2 - _CENTRE for start, size in ((left, width), (top, height)))
            offset_mm = ",".join(f"{each * _MM_PER_UNIT:.2f}" for each in offsets)
            embedded = f"base64:{base64.b64encode(svg.encode()).decode()}"
            found[side].append(Marker(label, sidc, domain, kind, embedded, width * _MM_PER_UNIT, offset_mm))
    return found
