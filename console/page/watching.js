// Keeps the shared state and the map up with the game.

import { get, Refusal, repeat } from "./api.js";
import { board } from "./map/board.js";
import { addSymbols, isUnheardOf, symbolsLoaded } from "./map/symbols.js";
import { isLive, isOver, notify, onChange, scene, state, viewpoint } from "./state.js";
import { watch } from "./vue.js";

const PICTURE_MS = 200;
const LARGE_PICTURE_MS = 500;
const LARGE_PICTURE = 300; // entities, for a player
const PULSE_MS = 300;
const BLASTS_MS = 300;
const CHANGES_MS = 400;
const BUSY_CHANGES_MS = 1000; // for what may change all the time in a fight
const ROUTES_MS = 2000;
const RESUMED_MS = 2000;
const TRAIL_WALL_S = 28; // A trail covers about this much watching, whatever the rate.

let drawn = { scene: null, scenery: null, at: null };
let blastsSeen = { scene: null };

async function pullLive() {
  const asked = scene();
  const after = asked === blastsSeen.scene ? blastsSeen.last : null;
  const { status, run, versions, blasts } = await get("pulse", { side: state.side, after });
  if (asked !== scene()) return;
  if (state.status?.hub_pid && status.hub_pid && status.hub_pid !== state.status.hub_pid) notify("Another hub has taken over, with nothing lost.", "warning");
  Object.assign(state, { status, versions, isGoingBack: run === null });
  if (run === null) return;
  if (state.run !== null && run !== state.run) {
    state.asking?.answer(null);
    Object.assign(state, { selected: null, pin: null });
    if (state.game.role === "player") notify("The director has taken the game back in time.", "warning");
  }
  state.run = run;
  board.addBlasts(blasts.filter((event) => event.lon != null));
  blastsSeen = { scene: asked, last: versions.events };
}

async function pullStatus() {
  try {
    if (isLive()) await pullLive();
    else state.status = await get("status");
    state.lost = "";
  } catch (error) {
    state.lost = error instanceof Refusal ? error.message : "The console does not answer. Trying again…";
    throw error;
  }
}

let typesAsked = new Set();

/** A player is told only of the types that the side has, so a new one on the map is asked for. */
async function pullTypes() {
  const onMap = state.picture?.entities.type ?? [];
  if (typesAsked.has(scene()) && onMap.every((name) => typesAsked.has(name) || Object.hasOwn(state.types, name))) return;
  const asked = new Set([scene(), ...onMap]);
  const { types, unlisted } = await get("types", viewpoint());
  state.types = { ...types, ...unlisted };
  typesAsked = asked;
}

async function pullSymbols() {
  const wanted = [...board.marks.looks.values()].filter(isUnheardOf);
  if (wanted.length || !symbolsLoaded.value) addSymbols((await get("symbols", viewpoint())).symbols, wanted);
}

async function pullPicture() {
  const [asked, wanted] = [scene(), viewpoint()];
  const jumped = asked !== drawn.scene;
  if (!isLive() && !jumped && wanted.at === drawn.at) return;
  const picture = await get("picture", wanted);
  if (wanted.side !== state.side) return;
  const isRecoloured = ["sides", "weather"].some((key) => JSON.stringify(picture[key]) !== JSON.stringify(state.picture?.[key]));
  Object.assign(state, { picture, time: picture.time }, wanted.side ? {} : { sides: picture.sides });
  if (picture.version !== drawn.scenery || isRecoloured) {
    state.game = { ...(await get("game", wanted)), at: wanted.at };
    board.setGame(state.game, picture).catch(console.warn);
  }
  if (jumped) board.marks.forget();
  board.take(picture);
  drawn = { scene: asked, scenery: state.game.version, at: wanted.at };
  if (!jumped || asked !== scene()) return;
  const rate = isLive() ? state.status?.rate || 60 : state.replay.rate;
  // Points later than the picture on the map would make each trail double back.
  const at = wanted.at ?? picture.time.toFixed(6);
  const { trails } = await get("trails", { side: wanted.side, at, span_s: Math.min(86400, rate * TRAIL_WALL_S) });
  board.marks.setTrails(trails);
  board.repaint();
}

async function pullReplayBlasts() {
  const [asked, time] = [scene(), Number(state.replay.time.toFixed(6))];
  const goesOn = asked === blastsSeen.scene;
  if (goesOn && time <= blastsSeen.time) return;
  const start = goesOn ? blastsSeen.time + 0.0005 : Math.max(0, time - 1);
  const { events } = await get("events", { side: state.side, kind: "detonation", limit: 60, start, end: time + 0.0005 });
  if (asked === scene()) board.addBlasts(events.filter((event) => event.lon != null));
  blastsSeen = { scene: asked, time };
}

/** Return a job that copies a route's list of the same name into the state. */
const pull = (name) => async () => {
  const asked = scene();
  const reply = await get(name, viewpoint());
  if (asked === scene()) state[name] = reply[name];
};

/** A resumed game keeps its links, so a page that was left open takes it up again. */
async function reloadIfResumed() {
  const status = await get("status").catch(() => null);
  if (status && !status.ended) location.reload();
}

export function watchGame() {
  const isLarge = () => state.game.role === "player" && state.picture?.total > LARGE_PICTURE;
  const status = repeat(isLive() ? PULSE_MS : 2000, pullStatus, isLive()); // The console goes soon after the game's end.
  const picture = repeat(() => (isLarge() ? LARGE_PICTURE_MS : PICTURE_MS), pullPicture);
  const routes = repeat(ROUTES_MS, () => state.show.routes && pull("routes")());
  const follow = (name, periodMs) => repeat(isLive() ? periodMs : BUSY_CHANGES_MS, onChange(name, pull(name)));
  const busyMs = () => (isLarge() ? BUSY_CHANGES_MS : CHANGES_MS);
  const others = [
    routes,
    repeat(CHANGES_MS, pullSymbols),
    repeat(BUSY_CHANGES_MS, pullTypes),
    follow("orders", busyMs),
    follow("threads", CHANGES_MS),
    follow("drawings", CHANGES_MS),
    follow("panels", busyMs),
    ...(isLive() ? [] : [repeat(BLASTS_MS, pullReplayBlasts)]),
  ];
  const all = [status, picture, ...others];
  watch(scene, () => all.forEach((each) => each.now()));
  watch(() => [state.show.routes, isLarge() ? null : state.orders], routes.now);
  watch(() => state.side, () => (state.selected = null));
  watch(() => state.lost && isOver(), (gone) => {
    if (!gone) return;
    all.forEach((each) => each.stop());
    repeat(RESUMED_MS, reloadIfResumed);
  });
}
