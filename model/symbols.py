"""APP-6 symbols, as SVG. The library's tables take hundreds of megabytes, so a short-lived process reads them."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..common.child_processes import PIPE, PYTHON, Isolation, Subprocess

MAX_SYMBOLS = 5000  # for one viewer
# In number and letter codes.
_IDENTITIES = {"friend": "3F", "hostile": "6H", "neutral": "4N", "unknown": "1U"}
_SYMBOL_SETS = {"land": "10", "surface": "30", "subsurface": "35", "air": "01"}
_FILLS = {
    mark: f"rgb({fill})"
    for marks, fill in zip(
        _IDENTITIES.values(), ("128,224,255", "255,128,128", "170,255,170", "255,255,128"), strict=True
    )
    for mark in marks
}
_CIVILIAN, _WHITE = "rgb(255,161,255)", "rgb(239, 239, 239)"
_NUMBER_CODE, _LETTER_CODE = re.compile(r"[0-9]{20,30}"), re.compile(r"[A-Z][A-Z0-9*-]{9,14}")
# What a letter code's eleventh and twelfth letters are in a number code.
_ROLES = dict(zip("FACEGBD", "1234567", strict=True))
_ECHELONS = dict(zip("ABCDEFGHIJKLMN", map(str, (*range(11, 19), *range(21, 27))), strict=True))
_MOBILITIES = {"NS": "61", "NL": "62"} | {
    f"M{letter}": str(number)
    for letter, number in zip("OPQRSTWUVXY", (*range(31, 38), 41, 42, 51, 52), strict=True)
}
_INSTALLATIONS, _LAND_SIGNALS = "20", "52"
# Signals intelligence has the same icons in every dimension, and the library lacks those on and under the sea.
_SIGNALS_FRAMES = {"53": "30", "54": "35"}
_FIRST_SHAPE = re.compile(r"<(path|circle) .*?</\1>")  # which is the frame
_MARGIN = 4  # that the library leaves round a symbol

# For an entity with no code of its own: its kind's entity code, or else all of a number code after its identity.
_KINDS = {
    "land": {
        "air-base": "2000001208030000",
        "air-defence": "130100",
        "anti-armour": "120400",
        "armour": "120500",
        "artillery": "130300",
        "coastal-battery": "130700",
        "command": "1002001100000000",
        "infantry": "121100",
        "launcher": "1000001303004100",
        "marine": "121101",
        "port": "2000001213090000",
        "recon": "121300",
        "resupply": "163400",
        "strike": "120400",
        "supply": "163400",
        "tank": "120500",
        "vehicle": "163600",
    },
    "surface": {
        "boat": "120500",
        "carrier": "120100",
        "escort": "120204",
        "landing-ship": "120300",
        "merchant": "140100",
        "supply-ship": "130100",
    },
    "subsurface": {"submarine": "110100"},
    "air": {
        "aircraft": "110100",
        "drone": "110300",
        "fighter": "110104",
        "helicopter": "110200",
        "strike": "110102",
    },
}

_drawn: dict[str, str | None] = {}  # by code


def _of_kinds() -> Iterator[tuple[str, str]]:
    for affiliation, (digit, _) in _IDENTITIES.items():
        for domain, kinds in _KINDS.items():
            for kind, code in kinds.items():
                rest = code if len(code) > 6 else f"{_SYMBOL_SETS[domain]}0000{code}0000"
                yield f"{affiliation} {domain} {kind}", f"100{digit}{rest}"


def _seen_as(affiliation: str, sidc: str) -> str | None:
    """A code has its own identity, but each viewer sees the unit's side in its own way."""
    digit, letter = _IDENTITIES[affiliation]
    if _NUMBER_CODE.fullmatch(sidc):
        return f"100{digit}{sidc[4:20]}"
    if _LETTER_CODE.fullmatch(sidc := sidc.upper()):
        return f"{sidc[0]}{letter}{sidc[2:]}".replace("*", "-").ljust(15, "-")
    return None


def symbols(coded: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    """Return the SVG for each affiliation and code, and for each kind that has one. An unknown code has None."""
    codes = {f"{affiliation} {sidc}": _seen_as(affiliation, sidc) for affiliation, sidc in coded}
    codes |= dict(_of_kinds())
    if new := sorted({code for code in codes.values() if code and code not in _drawn}):
        with Subprocess([*PYTHON, "-m", __spec__.name], Isolation.GROUP, stdout=PIPE) as child:
            drawn, _ = child.communicate(json.dumps(new).encode())
        # If it fails, as for want of memory, it has said why, and the map makes do with frames.
        _drawn.update(dict.fromkeys(new) if child.returncode else json.loads(drawn))
    return {key: _drawn[code] if code else None for key, code in codes.items()}


class _Parts(NamedTuple):
    """A code taken apart. The library joins only a few of these itself, and sets some marks on the wrong frame."""

    icons: list[str]  # codes with no marks, each more general than the last
    frame: str | None  # the symbol set whose frame replaces the icon's own
    role: str  # a number code's digit for a headquarters, task force or dummy
    amplifier: str  # its two digits for an echelon, mobility or towed array
    is_planned: bool


def _parts(code: str) -> _Parts:
    if code.isdigit():
        frame = _SIGNALS_FRAMES.get(code[4:6])
        start = f"{code[:4]}{_LAND_SIGNALS if frame else code[4:6]}0000"
        icons = [start + code[10:end].ljust(6, "0") + code[16:] for end in (16, 14, 12)]
        if (
            code[7:10] != "000"
        ):  # A bare frame can still bear the marks. With none, the kind's icon says more.
            icons.append(start.ljust(20, "0"))
        return _Parts(icons, frame, code[7], code[8:10], code[6] == "1")
    role = "1" if code[10:12] == "HB" else _ROLES.get(code[10], "0")
    if code[2] + code[4:10] == "GUH----":  # A headquarters' icon is nothing but its staff.
        code, role = f"{code[:5]}-{code[6:]}", str(int(role) | 2)
    icons = [f"{code[:3]}-{code[4:end]}".ljust(10, "-") for end in range(10, 4, -1)]
    frame = _INSTALLATIONS if code[10] == "H" else None
    amplifier = _MOBILITIES.get(code[10:12], "00") if code[10] in "HMN" else _ECHELONS.get(code[11], "00")
    return _Parts(icons, frame, role, amplifier, code[3] == "A")


def view_box(svg: str) -> list[float]:
    """Return a symbol's left, top, width and height."""
    return [*map(float, svg.split('viewBox="', 1)[1].split('"', 1)[0].split())]


def _shapes_and_box(svg: str) -> tuple[str, dict[str, float]]:
    shapes = svg.removesuffix("</svg>").split(">", 1)[1]
    left, top, width, height = view_box(svg)
    right, bottom = left + width, top + height
    return shapes, {"x1": left + _MARGIN, "y1": top + _MARGIN, "x2": right - _MARGIN, "y2": bottom - _MARGIN}


def _draw(code: str) -> str | None:
    """Where the library lacks an icon, draw the nearest more general one."""
    from milsymbol import Symbol, render_svg
    from milsymbol.modifiers import compute_modifiers

    parts, identity = _parts(code), code[3] if code.isdigit() else code[1]
    if not (icon := next(filter(Symbol.is_valid, map(Symbol, parts.icons)), None)):
        return None
    shapes, box = _shapes_and_box(icon.as_svg())
    if not shapes:
        return None
    if parts.frame:
        digit = next(marks[0] for marks in _IDENTITIES.values() if identity in marks)
        frame, box = _shapes_and_box(Symbol(f"100{digit}{parts.frame}".ljust(20, "0")).as_svg())
        shapes = frame + _FIRST_SHAPE.sub("", shapes, count=1)
    if parts.is_planned:
        shapes = shapes.replace(" stroke=", ' stroke-dasharray="12,12" stroke=', 1)
    # With no dimension, a headquarters' staff starts halfway up the frame, where every frame meets it.
    wanted = {"numberSIDC": True, "dimension": "", "hq_tf_fd": parts.role, "echelon": parts.amplifier}
    marks, reach = compute_modifiers(icon.get_metadata() | wanted, box, {})
    box = {edge: (min if "1" in edge else max)(at, (reach or box)[edge]) for edge, at in box.items()}
    svg = render_svg(marks, box).replace(">", f">{shapes}", 1)
    # A small symbol needs bolder lines, and a civilian keeps its side's colour in place of purple.
    fill = _FILLS[identity]
    return (
        re.sub('stroke-width="[34]"', 'stroke-width="6"', svg).replace(_CIVILIAN, fill).replace(_WHITE, fill)
    )


if __name__ == "__main__":
    import gc

    gc.disable()  # Reading the tables is several times as quick.
    json.dump({code: _draw(code) for code in json.load(sys.stdin)}, sys.stdout)
