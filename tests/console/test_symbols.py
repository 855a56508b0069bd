"""Each part of a symbol's code is drawn, whether the code is in numbers or in letters."""

import re
from xml.etree import ElementTree

import pytest

from warclock.model.symbols import symbols

pytestmark = pytest.mark.long  # The library is slow to read its tables.

AFFILIATIONS = ("friend", "hostile", "neutral", "unknown")


def by_pairs(text):
    return {each.split(":")[0]: each.split(":")[1] for each in text.split()}


ECHELONS = by_pairs("-:00 A:11 B:12 C:13 D:14 E:15 F:16 G:17 H:18 I:21 J:22 K:23 L:24 M:25 N:26")
ROLES = by_pairs("-:0 A:2 B:6 C:3 D:7 E:4 F:1 G:5")
MOBILITIES = by_pairs("--:00 MO:31 MP:32 MQ:33 MR:34 MS:35 MT:36 MU:41 MV:42 MW:37 MX:51 MY:52 NS:61 NL:62")
# The same symbol, in letters and in numbers.
TWINS = {
    **{
        f"SFGPUCI---{role}{echelon}UK-": f"1003100{digit}{digits}1211000000"
        for role, digit in ROLES.items()
        for echelon, digits in ECHELONS.items()
    },
    **{f"SFGPE-----{letters}": f"10031500{digits}0000000000" for letters, digits in MOBILITIES.items()},
    "SFGAUCI---": "10031010001211000000",
    "SFGPUH-----J": "10031002220000000000",
    "SFGPI-----H-": "10032000000000000000",
    "SFGPI-----HB": "10032001000000000000",
}
LAND_RADAR, SEA_RADAR, UNDERSEA_RADAR = (f"1003{each}00001103000100" for each in (52, 53, 54))
SHIP, SUBMARINE, SHIPS_HEADQUARTERS = "10033000000000000000", "10033500000000000000", "10033002180000000000"
SUPPLY, RATIONS = "SFGPUSS---", "SFGPUSS1--"
INFANTRY, THEATRE_HEADQUARTERS, UNHEARD_OF = (
    "10031000001211000000",
    "10031002251211000000",
    "10031000001211770000",
)
EMPTY = "10034500000000000000"
ODD_UNIT, ODD_DIVISION, DIVISION = "10031000009900000000", "10031000219900000000", "10031000210000000000"


@pytest.fixture(scope="module")
def drawn():
    radars, frames = (LAND_RADAR, SEA_RADAR, UNDERSEA_RADAR), (SHIP, SUBMARINE, SHIPS_HEADQUARTERS)
    codes = (*TWINS, *TWINS.values(), *radars, *frames, SUPPLY, RATIONS, UNHEARD_OF, EMPTY)
    codes += (ODD_UNIT, ODD_DIVISION, DIVISION)
    return symbols((affiliation, code) for affiliation in AFFILIATIONS for code in codes)


def shapes(svg):
    return [ElementTree.tostring(each) for each in ElementTree.fromstring(svg)]


@pytest.mark.parametrize("affiliation", AFFILIATIONS)
def test_every_echelon_role_and_mobility_has_its_own_mark_in_letters_as_in_numbers(drawn, affiliation):
    in_letters = {code: drawn[f"{affiliation} {code}"] for code in TWINS}
    assert [code for code, svg in in_letters.items() if svg != drawn[f"{affiliation} {TWINS[code]}"]] == []
    assert len({*in_letters.values()} - {None}) == len(TWINS)


@pytest.mark.parametrize("affiliation", AFFILIATIONS)
def test_an_emitter_on_or_under_the_sea_has_the_seas_frame(drawn, affiliation):
    _, *icon = shapes(drawn[f"{affiliation} {LAND_RADAR}"])
    assert len(icon) == 2
    for radar, frame in ((SEA_RADAR, SHIP), (UNDERSEA_RADAR, SUBMARINE)):
        assert shapes(drawn[f"{affiliation} {radar}"]) == shapes(drawn[f"{affiliation} {frame}"]) + icon


def test_marks_stand_on_their_own_frame_and_within_the_picture(drawn):
    assert 'd="M40,100 L40,260"' in drawn[f"friend {SHIPS_HEADQUARTERS}"]  # The circle spans 40 to 160.
    assert re.findall('viewBox="(.+?)"', drawn[f"friend {THEATRE_HEADQUARTERS}"]) == ["-4 6 208 248"]


def test_an_icon_is_as_exact_as_the_library_allows(drawn):
    assert drawn[f"friend {RATIONS}"] not in (None, drawn[f"friend {SUPPLY}"])
    assert drawn[f"friend {UNHEARD_OF}"] == drawn[f"friend {INFANTRY}"] is not None
    assert drawn[f"friend {EMPTY}"] is None  # The unit would not show at all.


def test_a_code_with_an_unknown_icon_keeps_its_echelon(drawn):
    assert drawn[f"friend {ODD_DIVISION}"] == drawn[f"friend {DIVISION}"] is not None
    assert drawn[f"friend {ODD_UNIT}"] is None  # It is drawn by its kind.


def test_a_symbol_has_its_echelon_and_the_viewers_own_affiliation(drawn, game, api):
    battalion, brigade = "10061000161211000000", "SHGPUCI---AHUK-"
    for sidc in (battalion, brigade, "<svg onload=1>"):
        game.place(sidc, "red", attributes={"sidc": sidc})
    own, truth, blues = (each.get("symbols").json()["symbols"] for each in (api.red, api.director, api.blue))
    assert len({own[f"friend {battalion}"], own[f"friend {brigade}"], own["friend land infantry"]}) == 3
    assert own[f"friend {brigade}"].count("<path") > own["friend land infantry"].count("<path")
    assert (
        "rgb(128,224,255)" in own[f"friend {brigade}"] and "rgb(255,128,128)" in truth[f"hostile {brigade}"]
    )
    assert own["friend <svg onload=1>"] is None
    assert all(blues.values()) and not [key for key in blues if brigade in key]
