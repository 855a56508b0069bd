"""The page in a real browser, over a posed game."""

import io
import re
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import httpx
import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect
from pytest import approx

from support.browser import click_map, draw_path, panel_card, visit
from support.console import PosedGame, posed_source, serving
from support.machine import eventually
from warclock.bus.link import GameOverError
from warclock.console.server import PAGE
from warclock.model.displays import Button, Card, Line, Overlay, Panel
from warclock.model.entities import Entity
from warclock.model.game import Feature
from warclock.model.interactions import Order

MARKUP = "<img src=x onerror=window.ran=1>{{ 6*7 }}"


def colour_at(page, lon, lat):
    x, y = page.evaluate("([lon, lat]) => warclock.reveal(lon, lat)", [lon, lat])
    shot = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return Image.open(io.BytesIO(shot)).convert("RGB").getpixel((0, 0))


def next_order(game):
    eventually(lambda: game.commands, "an order")
    return game.commands.pop(0)[1]


def test_names_and_messages_stay_text_everywhere(browser, game, links):
    game.place(MARKUP, MARKUP, -5, 49, kind=MARKUP, attributes={"name": MARKUP, MARKUP: MARKUP})
    game.place("constructor", "__proto__", kind="toString")
    game.log(MARKUP, MARKUP, MARKUP)
    game.layers = {"zones": [Feature("zones", MARKUP, shapely.box(-5, 49, -4, 50).wkb)]}
    button = Button(label=MARKUP, order=Order(entity=MARKUP, action="wave"))
    card = Card(title=MARKUP, status=MARKUP, lines=(Line(label=MARKUP, value=MARKUP),), buttons=(button,))
    game.displays[MARKUP, MARKUP] = Panel(title=MARKUP, cards=(card,))
    with visit(browser, links["director"]) as page:
        at = page.get_by_test_id
        at("card-button").click()
        expect(at("notice")).to_contain_text(MARKUP)
        click_map(page, -5, 49)
        for part in (
            at("selection"),
            at("event").last,
            at("card-line"),
            at("forces"),
            page.locator(".zone-label"),
        ):
            expect(part).to_contain_text(MARKUP)
        for tab in ("units", "seats"):
            at(f"tab-{tab}").click()
            expect(page.locator(".tab:visible")).to_contain_text(MARKUP)
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("window.ran") is None


def test_a_panels_buttons_ask_for_a_point_a_path_or_text(browser, game, links):
    order = Order(entity="frigate", action="own_action", details={"fixed": 1})
    buttons = tuple(Button(label=asks, order=order, asks=asks) for asks in ("point", "path", "text"))
    game.displays["fleet", "Ships"] = Panel(
        title="Ships", side="blue", cards=(Card(title="Kent", buttons=buttons),)
    )
    with visit(browser, links["blue"]) as page:

        def press(label):
            panel_card(page, "Kent").get_by_role("button", name=label).click()
            expect(page.get_by_test_id("asking")).to_be_visible()

        press("point")
        page.keyboard.press("Escape")
        press("point")
        click_map(page, -4.4, 49.1)
        assert next_order(game).points == (approx((-4.4, 49.1), abs=0.01),)
        press("path")
        draw_path(page, [(-4.4, 49.1), (-3.5, 49.6)])
        assert next_order(game).points == (approx((-4.4, 49.1), abs=0.01), approx((-3.5, 49.6), abs=0.01))
        press("text")
        page.keyboard.type("fire at will\n")
        assert next_order(game).details == {"fixed": 1, "text": "fire at will"}
    assert game.commands == []


def test_a_panel_takes_room_only_while_it_has_cards(browser, game, links):
    game.displays["air", "Pilots"] = Panel(title="Pilots", cards=())
    game.displays["fleet", "Ships"] = Panel(title="Ships", cards=(Card(title="Kent"),))
    with visit(browser, links["director"]) as page:
        expect(page.get_by_test_id("panel").locator("h2")).to_have_text(["Ships"])
        game.displays["fleet", "Ships"] = Panel(title="Ships", cards=())
        expect(page.locator(".panels")).to_have_count(0)


def test_a_shift_drag_selects_the_units_in_its_box_and_does_not_zoom(browser, game, links):
    for number in range(4):
        game.place(f"tank-{number}", "blue", -4.3 + number * 0.2, 49.4)
    with visit(browser, links["director"]) as page:
        page.wait_for_function("() => window.warclock?.board.marks.units.has('tank-3')")
        where = "([lon, lat]) => warclock.reveal(lon, lat)"
        page.evaluate("() => void warclock.board.centre(-4.1, 49.4)")
        (left, y), (right, _) = (page.evaluate(where, [lon, 49.4]) for lon in (-4.3, -3.9))
        zoom = page.evaluate("() => warclock.board.map.getZoom()")
        page.keyboard.down("Shift")
        page.mouse.move(left - 9, y - 40)
        page.mouse.down()
        page.mouse.move(right + 5, y + 5, steps=3)  # A click here would take the last one out again.
        page.mouse.up()
        expect(page.get_by_test_id("others")).to_contain_text("With 2 more")
        assert page.evaluate("() => warclock.board.map.getZoom()") == zoom


def test_a_shift_click_takes_a_whole_heap_of_one_side_and_each_gets_the_order(browser, game, links):
    for name in ("tank-1", "tank-2"):
        game.place(name, "blue", -5, 49)
    game.place("wreck", "blue", -5, 49, health=0)
    game.place("foe", "red", -5, 49)
    with visit(browser, links["director"]) as page:
        page.get_by_test_id("tab-units").click()
        page.get_by_test_id("unit").filter(has_text="frigate").click()
        page.keyboard.down("Shift")
        click_map(page, -5, 49)
        page.keyboard.up("Shift")
        expect(page.get_by_test_id("others")).to_contain_text("With 2 more")
        page.get_by_test_id("order-go-to").click()
        draw_path(page, [(-4.4, 49.1)])
        expect(page.get_by_test_id("notice")).to_have_text("Go to, for 3 units: 3 pending.")
    orders = [order for _, order in game.commands]
    assert sorted(order.entity for order in orders) == ["frigate", "tank-1", "tank-2"]
    assert all(order.points == (approx((-4.4, 49.1), abs=0.01),) for order in orders)


def test_a_heap_is_topped_by_its_commonest_symbol(browser, game, links):
    top_kind = """async (places) => {
        const { stack } = await import(new URL("map/painter.js", document.querySelector("script[type=module]").src));
        const looks = { gun: { kind: "gun" }, lorry: { kind: "lorry" } };
        const marks = places.map(([kind, x]) => ({ look: looks[kind], x, y: 0 }));
        stack(marks, [], 20);
        return marks.at(-1).look.kind;
    }"""
    places = [["gun", 0], ["gun", 5], ["lorry", 3], ["lorry", 100], ["lorry", 200]]
    with visit(browser, links["director"], 1366, 768) as page:
        assert page.evaluate(top_kind, places) == "gun"
        assert page.evaluate(top_kind, [[kind, x - 2] for kind, x in places]) == "gun"  # across two cells
        expect(page.get_by_test_id("tab-game")).to_be_visible()
        rows = page.get_by_role("tab").evaluate_all("tabs => new Set(tabs.map((tab) => tab.offsetTop)).size")
        assert rows == 2, "the director's tabs wrap on a laptop"


def test_a_volley_or_an_umpires_act_is_one_row_of_the_feed(browser, game, links):
    for _ in range(3):
        game.log("fire", "Kent fires a shell", "blue")
        game.log("message", "Fog by noon", "blue")
    with visit(browser, links["blue"]) as page:
        rows = page.get_by_test_id("event")
        expect(rows.filter(has_text="Kent")).to_contain_text(["Kent fires a shell ×3"])
        expect(rows).to_have_count(4)
    for id in ("act-1", "act-2"):
        game.log("unit_change", f"The umpire asks {id}", entity="frigate", source="director", id=id)
    game.log("umpired", "frigate is changed by the umpire", "blue", "frigate")
    game.log("act_done", "frigate is as the umpire asked", entity="frigate", act="act-1")
    game.log("act_refused", "frigate cannot be changed", entity="frigate", act="act-2")
    with visit(browser, links["director"]) as page:
        rows = page.get_by_test_id("event")
        expect(rows.filter(has_text="act-1")).to_contain_text("Done, blue told")
        expect(rows.filter(has_text="act-2")).not_to_contain_text("Done")
        expect(rows.first).to_contain_text("cannot be changed")
        expect(rows).to_have_count(4 + 3)
        page.get_by_test_id("event-kind").select_option(label="Everything")
        expect(rows).to_have_count(4 + 5)


def test_a_formations_steady_fire_is_one_row_of_the_feed(browser, game, links):
    for minute in (0, 2, 4, 6, 30):
        game.time = 60.0 * minute
        game.log("detonation", "Fire from Guards hits", "blue")
    with visit(browser, links["blue"]) as page:
        expect(page.get_by_test_id("event")).to_have_text(
            [re.compile(r"hits\s*$"), re.compile("hits ×4 in 6 min")]
        )


def test_an_undo_is_one_row_of_the_feed_unless_it_fails(browser, game, links):
    for id, kind, text in (("undo-1", "act_done", "Undone"), ("undo-2", "act_refused", "Not all was undone")):
        game.log("undo", f"The umpire undoes this: {id}", source="director")
        game.log("unit_change", "The umpire puts it back", entity="frigate", source="director", id=id)
        game.log("umpired", "frigate is put back", "blue", "frigate")
        game.log("act_done", "frigate is as the umpire asked", entity="frigate", act=id)
        game.log(kind, text, source="hub", act=f"act of {id}")
    with visit(browser, links["director"]) as page:
        rows = page.get_by_test_id("event")
        expect(rows).to_contain_text(["Not all was undone", "undo-2", "Done, blue told"])
        expect(rows).to_have_count(3)
        expect(rows.nth(1)).not_to_contain_text("Done")


def test_the_map_draws_land_terrain_symbols_and_blasts_in_their_places(browser, game, links):
    red_over_green = Image.new("RGB", (8, 128), "#00ff00")
    red_over_green.paste("#ff0000", (0, 0, 8, 64))
    red_over_green.save(png := io.BytesIO(), "PNG")
    # So tall that Mercator puts its middle degrees away from half-way up.
    game.displays["army", "Terrain"] = Overlay(
        title="Terrain", area=(-5, 39.4, -4.6, 59.4), png=png.getvalue(), public=True
    )
    game.layers = {"coast": [Feature("coast", "isle", shapely.box(-3.9, 49, -3.4, 49.3).wkb)]}
    game.place("friend", "blue", -4.2, 49.7)
    game.place("foe", "red", -3.7, 49.7)
    with visit(browser, links["director"]) as page:
        expect(page.locator("canvas.terrain")).to_be_attached()
        eventually(lambda: colour_at(page, -4.2, 49.7) == (0x80, 0xE0, 0xFF), "the first painting")
        assert colour_at(page, -3.7, 49.7) == (0xFF, 0x80, 0x80)
        assert colour_at(page, -3.7, 49.1) != colour_at(page, -4.2, 49.1)
        north, south = colour_at(page, -4.8, 49.65), colour_at(page, -4.8, 49.15)
        assert north[0] > 2 * north[1] and south[1] > 2 * south[0]

        def glows():
            game.log("detonation", "a blast", "blue", lon=-4.2, lat=49.1, radius_m=500)
            return colour_at(page, -4.2, 49.1)[0] > 150

        assert colour_at(page, -4.2, 49.1)[0] < 50
        eventually(glows, "the blast")


def test_a_game_with_no_area_is_framed_on_its_units_even_across_the_date_line(browser):
    game = PosedGame(area=None)
    with serving(posed_source(game)) as links, visit(browser, links["director"]) as page:
        expect(page.get_by_test_id("forces")).to_have_text("No units yet")
        both = PosedGame()
        both.place("west", "blue", 179.5, -17)
        both.place("east", "blue", -179.5, -17)
        game.entities = both.entities
        page.wait_for_function("warclock.board.painter.shown.length === 2")
        assert page.evaluate("warclock.board.map.getZoom()") > 8
        click_map(page, -179.5, -17)
        expect(page.get_by_test_id("selection")).to_contain_text("east")


def test_the_page_works_behind_a_proxy_under_a_path(browser, game, links):
    console, query = links["blue"].split("?")

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/games/one/"):
                strays.append(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = upstream.request(
                self.command,
                self.path.removeprefix("/games/one/"),
                headers=self.headers.items(),
                content=body,
            )
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers.get("Content-Type", "text/plain"))
            self.end_headers()
            self.wfile.write(reply.content)

        do_POST = do_GET

    strays = []
    with (
        httpx.Client(base_url=console, trust_env=False, timeout=120) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            with visit(browser, f"http://127.0.0.1:{proxy.server_port}/games/one/?{query}") as page:
                page.get_by_test_id("tab-units").click()
                page.get_by_test_id("unit").click()
                page.get_by_test_id("order-weapons-free").click()
                assert next_order(game) == Order(entity="frigate", action="weapons_free", author="blue")
        finally:
            proxy.shutdown()
    assert strays == []


@pytest.mark.long
def test_the_page_says_when_the_game_has_ended_and_keeps_its_last_picture(browser, game):
    with ExitStack() as console:
        links = console.enter_context(serving(posed_source(game), ["blue"]))
        with visit(browser, links["director"]) as page, visit(browser, links["blue"]) as player:
            for each in (page, player):
                expect(each.get_by_test_id("force-blue")).to_be_visible()
            game.status = Mock(side_effect=GameOverError("The game has ended: red has won."))
            expect(page.get_by_test_id("ended")).to_have_text("The game has ended: red has won.")
            expect(player.get_by_test_id("ended")).to_have_text("The game has ended.")
            console.close()
            page.wait_for_function("warclock.state.lost")
            expect(page.get_by_test_id("phase")).to_have_text("Ended")
            expect(page.get_by_test_id("play")).to_be_disabled()
            expect(page.get_by_test_id("force-red")).to_be_visible()


def test_a_crowd_is_drawn_and_one_of_it_can_be_picked(browser, game, links):
    crowd = [
        Entity(id=f"unit {n}", side="red", lon=-5.5 + n % 100 / 50, lat=48.7 + n // 100 / 100)
        for n in range(5000)
    ]
    game.entities = {each.id: each for each in crowd}
    game.place("straggler", "blue", -3.3, 49.8)
    with visit(browser, links["director"]) as page:
        expect(page.get_by_test_id("force-red")).to_contain_text("5,000")
        eventually(lambda: (rgb := colour_at(page, -3.3, 49.8))[2] > max(150, rgb[0]), "the straggler")
        click_map(page, -3.3, 49.8)
        expect(page.get_by_test_id("selection")).to_contain_text("straggler")


def test_ending_the_game_while_a_federate_is_lost_says_what_a_resume_must_do(browser, game, links):
    game.time, usual = 5400.0, game.status
    lost = {"name": "navy", "state": "lost", "observer": False, "lag_s": 0, "tardiness": 0}
    game.status = lambda: usual() | {"federates": [lost], "last_checkpoint": 3600.0}
    with visit(browser, links["director"]) as page:
        expect(page.get_by_test_id("federate-navy")).to_be_visible()
        page.get_by_test_id("tab-game").click()
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
        page.get_by_test_id("stop").click()
    assert all(words in asked[0] for words in ("without navy", "Nothing is lost", "last 00:30:00 again"))
    assert game.commands == []


def test_the_fonts_load_and_every_icon_named_is_in_its_font(browser, links):
    names = {
        name for path in PAGE.rglob("*.js") for name in re.findall(r"mdi-[a-z-]+", path.read_text("utf-8"))
    }
    glyph = """(name) => {
        const icon = document.body.appendChild(Object.assign(document.createElement("i"), { className: name }));
        return getComputedStyle(icon, "::before").content;
    }"""
    with visit(browser, links["director"]) as page:
        expect(page.get_by_test_id("fit")).to_be_visible()
        assert names and [name for name in names if page.evaluate(glyph, name) == "none"] == []
        for font in ("12px Roboto", "12px 'Material Design Icons'"):
            assert page.evaluate("async (font) => (await document.fonts.load(font)).length", font)


def test_the_chart_draws_rate_and_tardiness_each_to_its_own_scale(browser, game):
    source = posed_source(game)
    source.clock_samples = lambda: [
        {"wall_time": wall_s, "rate": rate, "tardiness": tardiness}
        for wall_s, rate, tardiness in [(10, 0, 0.5), (20, 150, 4), (50, 280, 1)]
    ]
    with serving(source) as served, visit(browser, served["director"]) as page:
        chart = page.get_by_test_id("chart")
        expect(chart.locator("span.rate")).to_have_text(["0", "150", "300"])
        expect(chart.locator("polyline.rate")).to_have_attribute(
            "points", re.compile(r"^0,0 0.25,0.5 1,0.93")
        )
        expect(chart.locator("polyline.tardiness")).to_have_attribute("points", "0,0.125 0.25,1 1,0.25")
        expect(chart.locator("time")).to_have_text(["00:18", "00:30", "00:42"])


def test_a_player_is_told_of_loading_of_the_day_and_track_and_of_the_result(browser, game, links):
    usual = game.status
    game.status = lambda: usual() | {"started": False, "paused": True}
    game.place(
        "gun", "blue", -5, 49, attributes={"gun_range_m": 18_000.0, "missions_fired": [], "loaded": True}
    )
    game.time = 2.5 * 86_400
    game.report("blue", "hidden-sub")
    for number in range(300):
        game.log("note", f"note {number}", "blue")
    with visit(browser, links["blue"]) as page:
        at = page.get_by_test_id
        expect(at("phase")).to_have_text("Loading")
        expect(at("loading")).to_be_visible()
        at("event-kind").select_option("contact")
        expect(at("event")).to_have_text([re.compile(r"3 May18:00:00\s*contact T001: contact")])
        at("event-kind").select_option(label="All but contacts")
        click_map(page, -5, 49)
        expect(at("selection").locator("dl")).to_contain_text(re.compile(r"gun range18 kmloadedyesPosition"))

        at("tab-units").click()
        ended = {"outcome": "finished", "reason": "the convoy has arrived."}
        game.status = lambda: usual() | {"ended": ended, "scores": {"ships_lost": 2}, "losses": {"red": 2}}
        expect(at("ended")).to_contain_text(
            re.compile(r"the convoy has arrived\.\s*Units lost in all: red 2\s*ships lost 2")
        )
        page.route("**/api/**", lambda route: route.abort())
        page.wait_for_function("warclock.state.lost")
        at("tab-events").click()
        at("tab-units").click()
        expect(at("too-late")).to_contain_text("warclock replay")
        at("tab-events").click()
        for shown in (120, 240):
            at("event").nth(shown - 1).scroll_into_view_if_needed()
        expect(at("event").last).to_contain_text("note 0")


def test_a_page_that_is_out_of_sight_hears_of_the_end(browser, game, links):
    usual = game.status
    with visit(browser, links["blue"]) as page:
        page.wait_for_function("window.warclock?.state.status")
        page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
        game.status = lambda: usual() | {"ended": {"outcome": "finished", "reason": "time is up"}}
        expect(page.get_by_test_id("ended")).to_contain_text("time is up")


def test_cards_keep_their_places_when_a_simulator_reorders_them(browser, game, links):
    def show(*titles):
        game.displays["army", "Guns"] = Panel(title="Guns", cards=tuple(Card(title=each) for each in titles))

    show("alpha", "bravo")
    with visit(browser, links["director"]) as page:
        expect(page.get_by_test_id("card")).to_have_text(["alpha", "bravo"])
        show("charlie", "bravo", "alpha")
        expect(page.get_by_test_id("card")).to_have_text(["alpha", "bravo", "charlie"])


def test_the_director_is_told_when_another_hub_takes_over(browser, game, links):
    usual = game.status
    game.status = lambda: usual() | {"hub_pid": 1}
    with visit(browser, links["director"]) as page:
        page.wait_for_function("() => window.warclock?.state.status?.hub_pid === 1")
        expect(page.get_by_test_id("notice")).to_be_hidden()
        game.status = lambda: usual() | {"hub_pid": 2}
        expect(page.get_by_test_id("notice")).to_contain_text("Another hub has taken over")


def test_a_page_left_open_takes_up_a_game_that_is_resumed(browser, game, links):
    with visit(browser, links["blue"]) as page:
        expect(page.get_by_test_id("force-blue")).to_be_visible()
        usual = game.status
        game.status = lambda: usual() | {"ended": {"outcome": "stopped", "reason": "it is night."}}
        expect(page.get_by_test_id("phase")).to_have_text("Stopped")
        expect(page.get_by_test_id("ended")).to_contain_text("If it is resumed")
        page.route("**/api/**", lambda route: route.abort())
        page.wait_for_function("warclock.state.lost")
        game.status = usual
        page.unroute("**/api/**")
        expect(page.get_by_test_id("ask-pause")).to_be_enabled()
        expect(page.get_by_test_id("ended")).to_be_hidden()
