// A replay keeps its time and view in the address, so that a reload or a link comes back to them.

import { get } from "./api.js";
import { board } from "./map/board.js";
import { state } from "./state.js";
import { seek } from "./transport.js";
import { watch } from "./vue.js";

const KEEP_MS = 500;
const read = () => new URLSearchParams(location.hash.slice(1));
const leader = read().get("follows");
const name = leader ?? read().get("leads") ?? String(Math.random()).slice(2);
let leads = read().has("leads");

/** Go to a moment, and show a unit there. */
export function jump(time, entity) {
  state.replay.playing = false;
  seek(time);
  if (!entity) return;
  state.selected = { id: entity };
  get("entity", { id: entity, at: state.replay.time.toFixed(6) }).then(({ lon, lat }) => board.reveal(lon, lat), console.warn);
}

/** Open a window on a side's or a seat's view, which keeps to this one's time. */
export function openBeside(view) {
  leads = true;
  const place = new URLSearchParams({ ...view, t: state.replay.time.toFixed(6), follows: name });
  open(`${location.pathname}${location.search}#${place}`, "_blank", `width=${screen.availWidth / 2},height=${screen.availHeight},left=${screen.availWidth / 2}`);
}

function obey() {
  const place = read();
  const seat = Object.hasOwn(state.game.seats, place.get("seat")) ? place.get("seat") : null;
  Object.assign(state, { seat, side: seat ? state.game.seats[seat].side : place.get("side") });
  jump(Number(place.get("t")) || 0, place.get("unit"));
}

function keep() {
  const place = { t: state.replay.time && state.replay.time.toFixed(6), side: state.side, seat: state.seat, follows: leader, leads: leads && name };
  const hash = String(new URLSearchParams(Object.entries(place).filter(([, value]) => value)));
  if (hash !== location.hash.slice(1)) history.replaceState(null, "", `${location.search}${hash && "#"}${hash}`);
}

export async function keepAddress() {
  state.status = await get("status");
  // A side's picture does not list the sides that it has not met.
  if (read().has("side") || read().has("seat")) state.sides = (await get("picture", { at: 0 })).sides;
  obey();
  addEventListener("hashchange", obey);
  setInterval(keep, KEEP_MS);
  watch(() => [state.replay.seeks, state.side, state.replay.playing], () => setTimeout(keep, KEEP_MS / 5));
  watch(() => state.side, () => state.game.seats[state.seat]?.side !== state.side && (state.seat = null));
  const channel = new BroadcastChannel(`warclock ${name}`);
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel takes none
  const post = (data) => channel.postMessage(data);
  const moment = () => ({ time: state.replay.time, seeks: state.replay.seeks });
  // A follower asks as it opens, since its leader may have moved while it was loading.
  channel.addEventListener("message", ({ data }) => (leader ? Object.assign(state.replay, data) : post(moment())));
  if (leader) post({});
  else watch(moment, post);
}
