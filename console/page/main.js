import { keepAddress } from "./address.js";
import { get } from "./api.js";
import * as format from "./format.js";
import { Help, listenToKeys } from "./keys.js";
import { board } from "./map/board.js";
import { ClockBar } from "./parts/clock-bar.js";
import { Desk } from "./parts/desk.js";
import { EditorBar, Mistakes, Scenario } from "./parts/editor.js";
import { Events } from "./parts/events.js";
import { Federates } from "./parts/federates.js";
import { Game } from "./parts/game.js";
import { Inject } from "./parts/inject.js";
import { Injects } from "./parts/injects.js";
import { MapArea } from "./parts/map-area.js";
import { Messages, unread } from "./parts/messages.js";
import { Moments } from "./parts/moments.js";
import { Orders } from "./parts/orders.js";
import { Panels } from "./parts/panels.js";
import { RateChart } from "./parts/rate-chart.js";
import { Seats } from "./parts/seats.js";
import { Tempo } from "./parts/tempo.js";
import { Timeline } from "./parts/timeline.js";
import { Tuples } from "./parts/tuples.js";
import { Units } from "./parts/units.js";
import { WhatIf } from "./parts/what-if.js";
import { Why } from "./parts/why.js";
import { arePanelsDocked, canCommand, canWrite, command, isDirector, isLive, isOver, panelsWithCards, state } from "./state.js";
import { computed, createApp, ref, watch } from "./vue.js";
import { watchGame } from "./watching.js";

const TABS = { units: Units, orders: Orders, messages: Messages, panels: Panels };
const DIRECTORS_TABS = { desk: Desk, injects: Injects, seats: Seats, inject: Inject, tempo: Tempo, tuples: Tuples, game: Game };
const EDITORS_TABS = ["desk", "units", "orders", "injects", "tempo", "scenario"];
const DEBRIEFING_TABS = { why: Why, moments: Moments, "what if": WhatIf };
const FETCHING_TABS = new Set(["units", "moments", "what if", "desk", "injects", "seats", "tuples"]);

const App = {
  components: { ClockBar, EditorBar, Events, Federates, Help, MapArea, Mistakes, Panels, RateChart, Timeline },
  setup() {
    const parts = { ...TABS, ...DIRECTORS_TABS, ...DEBRIEFING_TABS, scenario: Scenario };
    const shared = computed(() => ["events", ...Object.keys(TABS).filter((name) => name !== "panels" || (!arePanelsDocked() && panelsWithCards().length))]);
    const directors = () => (isLive() ? [[...shared.value, "moments", "what if"], Object.keys(DIRECTORS_TABS)] : [shared.value, Object.keys(DEBRIEFING_TABS)]);
    const rows = computed(() => (state.game.editing ? [EDITORS_TABS] : isDirector() ? directors() : [shared.value]));
    watch(rows, () => rows.value.flat().includes(state.tab) || (state.tab = rows.value[0][0]), { immediate: true });
    // These fetch their lists when opened, and the console goes with its game.
    const isTooLate = ref(false);
    watch(() => state.tab, (tab) => (isTooLate.value = isOver() && Boolean(state.lost) && FETCHING_TABS.has(tab)));
    return { parts, rows, isTooLate, unread, showsClock: ref(!state.narrow) };
  },
  template: `
    <EditorBar v-if="state.game.editing" /><ClockBar v-else />
    <main>
      <Panels v-if="state.docks && panelsWithCards().length && arePanelsDocked()" />
      <div class="middle"><MapArea /><Timeline v-if="!isLive()" /></div>
      <aside class="dock right" v-show="state.docks">
        <Mistakes v-if="state.game.editing" />
        <template v-else-if="isDirector()">
          <Federates v-if="isLive() && state.status" :open="showsClock" @toggle="showsClock = !showsClock" />
          <RateChart v-if="showsClock" />
        </template>
        <nav role="tablist">
          <div v-for="names in rows">
            <button v-for="name in names" role="tab" :aria-selected="state.tab === name" :data-testid="'tab-' + name" @click="state.tab = name">
              {{ name === "inject" ? "send" : name }}<span v-if="name === 'messages' && unread() && isLive()" class="badge" data-testid="unread">{{ unread() }}</span>
            </button>
          </div>
        </nav>
        <Events v-if="!state.game.editing" v-show="state.tab === 'events'" />
        <p v-if="isTooLate" class="tab empty" data-testid="too-late">The game is over, and its console has closed. <code>warclock replay</code> shows it again.</p>
        <component v-else-if="parts[state.tab]" :is="parts[state.tab]" />
      </aside>
    </main>
    <Help v-if="state.help" />`,
};

async function firstContact() {
  for (;;) {
    try {
      return await get("game");
    } catch (error) {
      document.getElementById("app").textContent = `Waiting for the game. ${error.message}`;
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

state.game = await firstContact();
state.side = state.game.side;
// Panels are for the whole side, so most are not for any one seat.
state.show.panels = !Object.hasOwn(state.game.seats, state.game.seat);
document.title = `${state.game.name} · ${state.game.seat ?? (state.game.editing ? "editor" : isLive() ? "director" : "replay")} · Warclock`;
if (!isLive()) await keepAddress();
const app = createApp(App);
Object.assign(app.config.globalProperties, { state, format, arePanelsDocked, command, canCommand, canWrite, isDirector, isLive, isOver, panelsWithCards });
app.config.errorHandler = (error) => reportError(error);
app.mount("#app");
watchGame();
listenToKeys();
// A canvas has no elements to point at, so browser tests and the benchmark find their way through this.
window.warclock = { board, state, reveal: (lon, lat) => board.reveal(lon, lat) };
