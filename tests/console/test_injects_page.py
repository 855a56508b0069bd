"""Injects and turns on the page and in the API."""

import pytest
from playwright.sync_api import expect

from support.browser import click_map, visit
from warclock.hub.turns import Turns
from warclock.model.turns import TurnRule

SECRET = "Red will sail at dawn"


def test_no_player_learns_of_an_inject_until_it_is_theirs(table):
    table.post("director", "injects", injects=[{"id": "dawn", "at": "2m", "to": "blue", "text": SECRET}])
    assert table["blue"].get("injects").status_code == 403
    assert table.refusal("blue", "injects/fire", ids=["dawn"])[0] == 403

    def seen(name):
        return "".join(
            table[name].get(path).text for path in ("game", "status", "events", "threads", "pulse")
        )

    table.run_until(110)
    assert "dawn" not in seen("blue")
    table.run_until(130)
    assert SECRET in seen("blue") and "nject" not in seen("blue") and "dawn" not in seen("red")


@pytest.mark.long
def test_the_director_plans_loads_holds_and_fires(browser, table, tmp_path):
    sheet = tmp_path / "list.csv"
    sheet.write_text(
        f"Serial,Time,To,Message\nfog,10m,blue,Fog is forming\n,20m,red,{SECRET}\n,,all,<b>By hand</b>\n"
    )
    with visit(browser, table.links["director"]) as page:
        at = page.get_by_test_id
        at("tab-injects").click()
        at("inject-file").set_input_files(sheet)
        expect(at("inject-2")).to_contain_text("<b>By hand</b>")
        at("inject-file").set_input_files(sheet)
        expect(at("notice")).to_contain_text("Loaded 0 injects. 3 more")
        at("inject-fog").get_by_label("Hold").click()
        expect(at("inject-fog")).to_contain_text("held")

        at("inject-new").click()
        at("inject-at").fill("+1m")
        at("inject-more").select_option("add")
        at("act-type").select_option("merchant")
        at("act-side").select_option("red")
        at("act-id").fill("late")
        at("act-parent").fill("hidden-fleet")
        at("act-at").click()
        click_map(page, -4.7, 49.4)
        at("inject-save").click()
        at("inject-3").get_by_label("Change").click()
        expect(at("inject-at")).to_have_value("1m 20s")
        at("act-count").fill("2")
        at("inject-save").click()
        expect(at("inject-3")).to_contain_text("Add late, 2 × red merchant")

        at("inject-2").get_by_label("Fire now").click()
        expect(at("inject-2")).to_contain_text("fired")
        table.run_until(700)
        expect(at("inject-3")).to_contain_text("fired")
        expect(at("inject-timeline").locator(".mark")).to_have_count(4)
        parents = {each["id"]: each["parent"] for each in table.get("red", "units")["units"]}
        assert parents["late-1"] == parents["late-2"] == "hidden-fleet"
        assert "Fog" not in table["blue"].get("threads").text
        at("inject-fog").get_by_label("Release").click()
        expect(at("inject-fog")).to_contain_text("fired")
        assert "Fog" in table["blue"].get("threads").text


def test_an_inject_that_is_added_to_a_long_list_is_brought_into_view(browser, table):
    table.post("director", "injects", injects=[{"at": f"{n}m", "text": "Fog"} for n in range(2, 30)])
    with visit(browser, table.links["director"]) as page:
        at = page.get_by_test_id
        at("tab-injects").click()
        at("inject-new").click()
        at("inject-trigger").select_option("hand")
        at("act-text").fill(SECRET)
        at("inject-save").click()
        expect(at("inject-29")).to_contain_text(SECRET)
        expect(at("inject-29")).to_be_in_viewport()


def test_a_sheet_replaces_other_injects_with_its_serials_only_when_told_to(browser, table, tmp_path):
    table.post("director", "injects", injects=[{"at": "1h", "text": "Made by hand"}])
    (sheet := tmp_path / "list.csv").write_text("Serial,Time,To,Message\n1,10m,blue,Fog\n")
    with visit(browser, table.links["director"]) as page:
        at = page.get_by_test_id
        at("tab-injects").click()
        at("inject-file").set_input_files(sheet)  # The question is dismissed.
        expect(at("notice")).to_contain_text("would replace inject 1 (tell all sides: Made by hand)")
        page.on("dialog", lambda dialog: dialog.accept())
        at("inject-file").set_input_files(sheet)
        expect(at("inject-1")).to_contain_text("Fog")


def test_the_form_shows_lengths_and_times_with_their_units(browser, table):
    fog = {"id": "fog", "when": "contact", "delay": "20m", "weather": {"visibility": "2 km", "until": "30h"}}
    table.post("director", "injects", injects=[fog])
    with visit(browser, table.links["director"]) as page:
        at = page.get_by_test_id
        at("tab-injects").click()
        at("inject-fog").get_by_label("Change").click()
        for field, value in (
            (at("act-visibility"), "2 km"),
            (at("act-until"), "1d 6h"),
            (page.get_by_label("Delay"), "20m"),
        ):
            expect(field).to_have_value(value)


def test_a_seat_says_that_it_is_ready_and_the_others_see_it(browser, table):
    hub = table.local.hub
    hub.pace.turns = Turns(TurnRule(span="10m", seats=["joint", "red"]), hub.state.game)
    assert table.refusal("red", "turn/ready", seat="joint")[0] == 403
    with visit(browser, table.links["joint"]) as page:
        at = page.get_by_test_id
        at("turn-ready").click()
        expect(at("ready-joint")).to_have_text("joint: ready")
        expect(at("ready-red")).to_have_text("red: planning")
        assert {"seat": "blue", "side": "blue", "ready": True} in table.get("red", "status")["turn"]["seats"]
        table.post("red", "turn/ready")
        expect(at("turn")).to_contain_text("runs to 06:10:00Z")
