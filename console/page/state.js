// What the parts of the page share.

import { post, repeat } from "./api.js";
import { MUNITIONS } from "./map/symbols.js";
import { computed, onMounted, onUnmounted, shallowReactive, watch } from "./vue.js";

const narrow = matchMedia("(max-width: 1000px)");
narrow.addEventListener("change", () => (state.narrow = narrow.matches));

export const state = shallowReactive({
  game: null,
  status: null,
  versions: {}, // Each changes when its part of the live game does.
  run: null, // It changes when the game goes back in time.
  isGoingBack: false,
  lost: "", // why the server does not answer
  side: null, // whose view the map shows; null is ground truth
  seat: null, // in a replay, the one of that side whose messages are shown
  sides: {},
  time: 0,
  picture: null,
  panels: [],
  types: {},
  routes: {},
  orders: [],
  threads: [],
  drawings: [],
  // One of: { track }; { drawing }; { id } with any `others`; { command } with its `name` and `members`.
  selected: null,
  detail: null, // the selected unit, as its card last read it
  adding: false, // Each tap adds to the selection, as a shift-click does.
  asking: null,
  byKeyboard: false, // The last input was a key, and no pointer.
  notice: null,
  pin: null, // a place that a message or a search pointed to
  futureLosses: [], // Each is its time, side, unit, longitude and latitude.
  loss: null, // the one that the "why" tab explains: its `entity` and `time`
  tab: "events",
  help: false,
  docks: true,
  narrow: narrow.matches,
  show: { labels: true, trails: true, routes: true, ranges: false, drawings: true, terrain: true, chart: true, panels: true },
  replay: shallowReactive({ time: 0, rate: 60, playing: false, seeks: 0 }),
});

const MAX_SELECTED = 200; // Their ids must fit in a request's address. A command may have more.

export const DOMAINS = ["land", "surface", "subsurface", "air"];
export const RELATIONS = ["hostile", "neutral", "allied"];

export const zones = computed(() => state.game.features.map((each) => each.properties).filter((each) => each.layer === "zones"));
export const isLive = () => state.game.mode === "live";
export const panelsWithCards = () => state.panels.filter((panel) => panel.cards.length);
/** The simulators' panels have a dock of their own, or else a tab. */
export const arePanelsDocked = () => state.show.panels && !state.narrow;
export const isDirector = () => state.game.role === "director";
/** A game that is over and has not finished may be resumed. */
export const isStopped = () => isOver() && (state.status.stopped || state.status.ended.outcome === "stopped");
export const isOver = () => isLive() && Boolean(state.status?.ended);
export const canWrite = () => isLive() && !isOver();
export const canCommand = () => canWrite() && !state.game.seats[state.game.seat]?.watches;

/** The parameters that say whose view is wanted, and of when. */
export const viewpoint = () => ({ side: state.side, seat: state.seat, at: isLive() ? null : state.replay.time.toFixed(6) });

/** When this changes, what the page holds is of another view or another time. */
export const scene = () => `${state.side} ${state.seat} ${state.run} ${state.replay.seeks}`;

export function selectedIds() {
  const { id, others = [], members = [] } = state.selected ?? {};
  return id ? [id, ...others] : members;
}

/** Add units to the selection, or take one out. Only those that can take orders, and of one side, go together. */
export function selectMore(wanted) {
  const { entities } = state.picture;
  const rows = new Map(entities.id.map((id, row) => [id, row]));
  const sideOf = (id) => entities.side[rows.get(id)];
  const isAble = (id) => entities.health[rows.get(id)] > 0 && !MUNITIONS.has(entities.kind[rows.get(id)]) && (!state.side || sideOf(id) === state.side);
  const [before, picked] = [selectedIds().filter(isAble), wanted.filter(isAble)];
  const isUnpicked = picked.length && picked.every((id) => before.includes(id));
  const able = isUnpicked ? before.filter((id) => !picked.includes(id)) : [...new Set([...before, ...picked])];
  const [id, ...others] = able.filter((each) => sideOf(each) === sideOf(able[0]));
  if (others.length >= MAX_SELECTED) notify(`Select at most ${MAX_SELECTED} units, or else their command.`, "bad");
  else if (id || isUnpicked) state.selected = id ? { id, others } : null;
}

export function toggle(layer) {
  state.show = { ...state.show, [layer]: !state.show[layer] };
}

let noticeTimer;
export function notify(text, tone = "good") {
  state.notice = { text, tone };
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (state.notice = null), tone === "good" ? 3000 : 9000);
}

/** Send a command, tell the viewer how it went, and return the reply, or null if it was refused. */
export async function command(path, body, confirmation) {
  try {
    const reply = await post(path, body);
    if (confirmation) notify(confirmation);
    return reply;
  } catch (error) {
    notify(error.message, "bad");
    return null;
  }
}

/**
 * Ask for a "point", "target", "path", "area" or "text". The answer is null if the viewer cancels, and else has
 * `points`, a `track`, a `target` or `text`. `more` may have the `ids` of the units concerned, the `verb` on the
 * button, and a `form` to fill in meanwhile.
 */
export function ask(what, purpose, more = {}) {
  state.asking?.answer(null);
  return new Promise((resolve) => {
    const answer = (value) => {
      state.asking = null;
      resolve(value);
    };
    state.asking = shallowReactive({ what, purpose, ids: [], verb: "Send", points: [], answer, ...more });
  });
}

/** Repeat a job while a part is on the page, and at once when what it depends on changes. */
export function useRepeat(periodMs, job, dependsOn = () => null) {
  let repeating;
  onMounted(() => (repeating = repeat(periodMs, job)));
  onUnmounted(() => repeating.stop());
  watch(dependsOn, () => repeating?.now());
}

/**
 * Return a job that runs only if something has changed: the topic's version in a live game, the time in a replay,
 * or what else it depends on.
 */
export function onChange(topic, job, dependsOn = () => null) {
  let seen;
  return async () => {
    const now = JSON.stringify([scene(), isLive() ? state.versions[topic] : [viewpoint().at, state.status?.version], dependsOn()]);
    if (now === seen) return;
    await job();
    seen = now;
  };
}
