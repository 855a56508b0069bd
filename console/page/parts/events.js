// The event feed. Live, the newest is on top. In a replay it is the whole story, and a click goes there.

import { get } from "../api.js";
import { day, shortDay, timeOfDay } from "../format.js";
import { board } from "../map/board.js";
import { COLOURS } from "../map/symbols.js";
import { isLive, onChange, scene, state, useRepeat } from "../state.js";
import { replayEnd, seek } from "../transport.js";
import { computed, nextTick, ref, shallowRef, watch } from "../vue.js";
import { askWhy } from "./why.js";

const LIVE_ROWS = 120;
const FETCHED = 1000;
const KEPT = 20_000;
const MOST_FETCHED = 5000;
const REPLAY_ROWS = 400;
const VOLLEY_GAPS_S = { fire: 15, detonation: 300 }; // A formation's fire lands every few minutes, for hours.
const [NOTABLE, EVERYTHING] = ["\0notable", "\0everything"]; // No kind can have these names.
const ACTS = new Set(["unit_add", "unit_change", "unit_remove"]);
const TONES = { destroyed: "bad", damaged: "bad", order_refused: "bad", failover: "warning", detonation: "warning", fire: "warning", order: "active", message: "active", seat_message: "active", tempo: "active" };

/** Fold each volley into one row: shots, or bursts, that read the same and follow closely on each other. */
function foldVolleys(events) {
  const [rows, volleys] = [[], new Map()];
  for (const event of events) {
    const key = JSON.stringify([event.kind, event.side, event.text]);
    const volley = volleys.get(key);
    if (volley && Math.abs(event.time - volley.until) <= VOLLEY_GAPS_S[event.kind]) {
      [volley.count, volley.until] = [volley.count + 1, event.time];
    } else {
      rows.push({ ...event, count: 1, until: event.time });
      if (Object.hasOwn(VOLLEY_GAPS_S, event.kind)) volleys.set(key, rows.at(-1));
    }
  }
  return rows;
}

/** Fold what became of each of the umpire's acts into its row: that it was done, and which sides were told. */
function foldActs(events) {
  const acts = new Map(events.filter((each) => ACTS.has(each.kind) && each.data?.id).map((each) => [each.data.id, { ...each, told: [] }]));
  const stepOf = ({ source, time, entity }) => JSON.stringify([source, time, entity]);
  const [done, folded] = [new Map(), new Set()];
  // A simulator tells the unit's side just before it answers.
  for (const event of events.toSorted((a, b) => b.number - a.number)) {
    if (event.kind === "act_done" || event.kind === "act_refused") done.set(stepOf(event), event.kind === "act_done" && acts.get(event.data?.act));
    const act = ["act_done", "umpired"].includes(event.kind) && done.get(stepOf(event));
    if (!act) continue;
    folded.add(event);
    if (event.kind === "act_done") act.doneAt = event.time;
    else act.told.unshift(event);
  }
  return events.filter((each) => !folded.has(each)).map((each) => (ACTS.has(each.kind) && acts.get(each.data?.id)) || each);
}

/** An undo is one row too. It takes in the acts that it is made of, and the hub's word that it is done. */
function foldUndos(rows) {
  const [underWay, folded, whole] = [[], new Set(), new Map()];
  for (const row of rows.toSorted((a, b) => a.number - b.number)) {
    const [undo] = underWay;
    if (row.kind === "undo") {
      underWay.push({ ...row, told: [] });
      whole.set(row, underWay.at(-1));
    } else if (undo && (row.kind === "track_undone" || (row.doneAt !== undefined && row.data.id.startsWith("undo-")))) {
      folded.add(row);
      undo.told.push(...(row.told ?? []));
    } else if (undo && row.source === "hub" && !row.entity && ["act_done", "act_refused"].includes(row.kind)) {
      underWay.shift();
      if (row.kind === "act_refused") continue;
      folded.add(row);
      undo.doneAt = row.time;
    }
  }
  return rows.filter((each) => !folded.has(each)).map((each) => whole.get(each) ?? each);
}

function centre(list, row) {
  const item = list?.children[row];
  if (item) list.scrollTop = item.offsetTop - list.offsetTop - list.clientHeight / 2;
}

export const Events = {
  setup() {
    const [text, kind, list, partial] = [ref(""), ref(NOTABLE), ref(), ref(false)];
    const [events, kinds] = [shallowRef([]), shallowRef([])];
    const filter = () => ({
      side: state.side,
      text: text.value,
      kind: kind.value.startsWith("\0") ? null : kind.value,
      without: kind.value === NOTABLE ? "contact" : null,
    });
    const fold = (some) => foldVolleys(kind.value === NOTABLE ? foldUndos(foldActs(some)) : some);
    let loaded = { filter: null };

    const [rows, hasMore] = [ref(LIVE_ROWS), ref(false)];
    let kept = { scene: null }; // every event but contacts, the newest first

    function show(latest) {
      const folded = fold(latest);
      [events.value, hasMore.value] = [folded.slice(0, rows.value), folded.length > rows.value];
    }

    function showKept() {
      const { text: words, kind: only } = filter();
      show((kept.events ?? []).filter((each) => (!only || each.kind === only) && `${each.text} ${each.kind}`.toLowerCase().includes(words.toLowerCase())));
    }

    async function keepUp() {
      const [asked, query] = [scene(), { side: state.side, without: "contact", limit: FETCHED }];
      const goesOn = asked === kept.scene;
      const page = await get("events", { ...query, after: goesOn ? kept.last : 0 });
      const isFull = page.events.length === FETCHED;
      const older = goesOn && !isFull ? kept : { events: [], isWhole: !isFull };
      kept = { scene: asked, last: page.last, isWhole: older.isWhole, events: [...page.events.toReversed(), ...older.events].slice(0, KEPT) };
      kinds.value = page.kinds;
      while (!kept.isWhole && kept.events.length < KEPT && fold(kept.events).length <= rows.value) {
        const earlier = (await get("events", { ...query, before: kept.events.at(-1).number })).events;
        kept = { ...kept, isWhole: earlier.length < FETCHED, events: [...kept.events, ...earlier.toReversed()] };
      }
    }

    async function pullLive() {
      await keepUp();
      if (kind.value === NOTABLE && !text.value) return show(kept.events);
      const limit = Math.min(MOST_FETCHED, 4 * rows.value);
      show((await get("events", { ...filter(), limit })).events.toReversed());
    }

    /** A long story is held a part at a time: the part that the replay has reached. */
    async function pullReplay() {
      const [asked, { time }] = [JSON.stringify(filter()), state.replay];
      const runEnd = `${replayEnd()} ${state.status?.version}`;
      const covered = time >= loaded.start && (loaded.full ? time <= loaded.end : runEnd === loaded.runEnd);
      if (asked === loaded.filter && covered) return;
      for (const lookBackS of [Infinity, 3600, 300, 20, 0.001]) {
        const start = Math.max(0, time - lookBackS);
        if (start === 0 && lookBackS < Infinity) continue;
        const page = await get("events", { ...filter(), start: start.toFixed(3), limit: REPLAY_ROWS });
        loaded = { filter: asked, start, runEnd, full: page.events.length === REPLAY_ROWS, end: page.events.at(-1)?.time };
        if (loaded.full && loaded.end < time && lookBackS > 1) continue;
        [events.value, kinds.value, partial.value] = [fold(page.events), page.kinds, loaded.full || start > 0];
        return;
      }
    }

    const wanted = () => JSON.stringify([scene(), filter(), rows.value]);
    useRepeat(isLive() ? 700 : 500, isLive() ? onChange("events", pullLive, wanted) : pullReplay, wanted);
    watch([text, kind], () => (rows.value = LIVE_ROWS));
    // Once the console has gone, what the page has kept is all that there is to search.
    watch(() => [state.lost, wanted()].join(), () => isLive() && state.lost && showKept());
    const extend = ({ target }) => isLive() && hasMore.value && target.scrollTop + 2 * target.clientHeight > target.scrollHeight && (rows.value = events.value.length + LIVE_ROWS);
    // The date is shown once the game has had more than one.
    const dateOf = (time) => ([time, state.time].every((each) => day(state.game.start, each) === day(state.game.start, 0)) ? "" : shortDay(state.game.start, time));
    const reached = computed(() => (isLive() ? Infinity : events.value.findLastIndex((event) => event.time <= state.time + 0.001)));
    watch(reached, async (row) => {
      await nextTick();
      if (!list.value?.matches(":hover")) centre(list.value, Math.max(0, row));
    });

    function visit(event) {
      if (!isLive()) seek(event.time);
      if (event.lon != null) board.reveal(event.lon, event.lat);
      if (event.kind === "destroyed" && !isLive()) askWhy(event);
      if (event.track) state.selected = { track: event.track };
      else if (event.entity) state.selected = { id: event.entity };
    }
    const colour = (side) => COLOURS[state.picture?.sides[side]] ?? "transparent";
    function outcomeOf({ time, doneAt, told }) {
      const [asked, when] = [time, doneAt].map((each) => timeOfDay(state.game.start, each));
      const sides = [...new Set(told.map((each) => each.side))].join(" and ");
      return `Done${when === asked ? "" : ` at ${when}`}${sides && `, ${sides} told`}`;
    }
    const spanOf = ({ time, until }) => (Math.abs(until - time) >= 60 ? ` in ${Math.round(Math.abs(until - time) / 60)} min` : "");
    return { outcomeOf, spanOf, extend, dateOf, text, kind, kinds, events, list, partial, reached, visit, colour, NOTABLE, EVERYTHING, TONES };
  },
  template: `
    <section class="tab">
      <div class="row">
        <input v-model="text" type="search" placeholder="Filter events" aria-label="Filter events" maxlength="200" data-testid="event-text" />
        <select v-model="kind" aria-label="Kind of event" data-testid="event-kind">
          <option :value="NOTABLE">All but contacts</option>
          <option :value="EVERYTHING">Everything</option>
          <option v-for="each in kinds" :key="each" :value="each">{{ format.words(each) }}</option>
        </select>
      </div>
      <small v-if="partial">The events around this time. Move the slider, or filter, for others.</small>
      <ol class="list events" ref="list" @scroll.passive="extend">
        <li v-for="(event, row) in events" :key="event.number" :class="{ future: row > reached, current: row === reached }" data-testid="event"
          :style="{ borderLeftColor: colour(event.side) }" tabindex="0" @click="visit(event)" @keydown.enter="visit(event)">
          <time :title="'T+' + format.elapsed(event.time)"><small v-if="dateOf(event.time)" class="block">{{ dateOf(event.time) }}</small>{{ format.timeOfDay(state.game.start, event.time) }}</time>
          <p><span class="kind" :class="TONES[event.kind]">{{ format.words(event.kind) }}</span> {{ event.text }} <small v-if="event.count > 1">×{{ event.count }}{{ spanOf(event) }}</small>
            <small v-if="event.doneAt !== undefined" class="block" :title="event.told.map((each) => each.side + ': ' + each.text).join(' · ')">{{ outcomeOf(event) }}</small></p>
        </li>
        <li v-if="!events.length" class="empty">No events{{ text ? " match" : " yet" }}.</li>
      </ol>
    </section>`,
};
