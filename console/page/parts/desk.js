// The umpire's desk: placing, changing and removing units, tracks, zones and relations, and taking each act back.

import { get, post, Refusal } from "../api.js";
import * as format from "../format.js";
import { board } from "../map/board.js";
import { bearingDeg, destination, distanceM } from "../map/geodesy.js";
import { ask, canCommand, command, DOMAINS, notify, RELATIONS, selectedIds, state, useRepeat, zones } from "../state.js";
import { computed, onMounted, onUnmounted, reactive, ref, shallowRef, watch } from "../vue.js";

const RETRY_MS = 300;
const USUAL_SHARES = ["health", "ammunition", "fuel"];

const made = ref(0); // It rises with each act and undo.

/** Many requests in a row may meet the limit on commands, and then wait their turn. */
async function patiently(path, body) {
  for (;;) {
    try {
      return await post(path, body);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 429)) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** Make one change, tell the umpire how it went, and say whether any of it was taken. `words` may depend on the reply. */
async function act(words, path, body) {
  try {
    const reply = await patiently(path, body);
    const [acts, text] = [reply.acts ?? [reply], typeof words === "string" ? words : words(reply)];
    const refusals = acts.filter((each) => each.state === "refused").map((each) => each.reason);
    if (refusals.length) notify(refusals.length > 1 ? `${refusals.length} were refused. The first: ${refusals[0]}` : refusals[0], "bad");
    else if (acts.some((each) => each.state === "pending")) notify(`${text}: sent, and done at the simulator's next step`, "normal");
    else notify(text);
    return refusals.length < acts.length;
  } catch (error) {
    notify(error.message, "bad");
    return false;
  } finally {
    made.value++;
  }
}

export const undoLast = () => act(({ state: outcome, text }) => (text ? `Undone: ${text}` : outcome === "done" ? "Undone" : "Undo"), "undo", {});

const called = (ids) => (ids.length > 1 ? format.count(ids.length, "unit") : board.nameOf(ids[0]));

/** Units that move together keep their places about each other. */
function move(ids, from, to) {
  const marks = ids.map((id) => board.marks.units.get(id)).filter(Boolean);
  const moved = ({ lon, lat }) => destination(to, bearingDeg(from, [lon, lat]), distanceM(from, [lon, lat]));
  return act(`Moved ${called(ids)}`, "units/set", { ids: marks.map((mark) => mark.id), places: marks.map(moved) });
}

function useSuperiors(side) {
  const all = shallowRef([]);
  async function pull() {
    const { headquarters, units } = await get("units");
    const parents = new Set(units.map((unit) => unit.parent));
    all.value = [...headquarters, ...units.filter((unit) => parents.has(unit.id) || units.length <= 300)];
  }
  onMounted(() => pull().catch(console.warn));
  watch(() => state.status?.draft?.revision, () => pull().catch(console.warn));
  return computed(() => all.value.filter((each) => each.side === side()));
}

/** Return the shares that can be set: health, and whatever can run out in any of these units. */
function sharesOf(ids) {
  const [{ id, type }, chosen] = [state.picture.entities, new Set(ids)];
  const types = [...new Set(type.filter((_, row) => chosen.has(id[row])))].map((name) => state.types[name]);
  if (!types.length || !types.every(Boolean)) return USUAL_SHARES;
  const isArmed = types.some((each) => Object.values(each.weapons).some((weapon) => weapon.rounds));
  return [...new Set(["health", ...(isArmed ? ["ammunition"] : []), ...types.flatMap((each) => Object.keys(each.stores))])];
}

const UnitForm = {
  props: ["ids", "side"],
  setup(props) {
    const [draft, shares, revealTo] = [reactive({ side: "", parent: "" }), ref({}), ref("")];
    const offered = computed(() => sharesOf(props.ids));
    async function apply() {
      const levels = offered.value.filter((key) => typeof shares.value[key] === "number").map((key) => [key, shares.value[key] / 100]);
      const given = [...levels, ...Object.entries(draft).filter(([, value]) => value !== "")];
      if (!given.length) return notify("Fill in what is to change.", "bad");
      const stores = levels.filter(([key]) => !USUAL_SHARES.includes(key));
      const changes = Object.fromEntries([...given.filter((each) => !stores.includes(each)), ...(stores.length ? [["stores", Object.fromEntries(stores)]] : [])]);
      const names = given.map(([key]) => (key === "parent" ? "superior" : key)).join(", ");
      if (!(await act(`Set ${names} of ${called(props.ids)}`, "units/set", { ids: props.ids, ...changes }))) return;
      [shares.value, draft.side, draft.parent] = [{}, "", ""];
    }
    async function place() {
      const { ids } = props;
      const answer = await ask("point", `Move ${called(ids)}`, { ids, verb: "Move", isForSelection: true });
      const first = board.marks.units.get(ids[0]);
      if (answer && first) move(ids, [first.lon, first.lat], answer.points[0]);
    }
    const remove = async () => (await act(`Removed ${called(props.ids)}`, "units/remove", { ids: props.ids })) && (state.selected = null);
    const reveal = () => act(`Revealed ${called(props.ids)} to ${revealTo.value}`, "tracks/reveal", { ids: props.ids, side: revealTo.value });
    return { draft, shares, offered, revealTo, apply, place, remove, reveal, superiors: useSuperiors(() => draft.side || props.side) };
  },
  template: `
    <form class="form" @submit.prevent="apply">
      <div class="shares">
        <label v-for="key in offered" :key="key">{{ key === "ammunition" ? "Ammo" : format.sentence(key) }}, %
          <input v-model="shares[key]" type="number" min="0" max="100" step="any" :data-testid="'set-' + key" />
        </label>
      </div>
      <div class="row">
        <label>Side<select v-model="draft.side" data-testid="set-side"><option value="">As it is</option><option v-for="(_, name) in state.sides">{{ name }}</option></select></label>
        <label>Superior<select v-model="draft.parent" data-testid="set-parent">
          <option value="">As it is</option><option :value="null">None</option>
          <option v-for="each in superiors" :value="each.id" :disabled="ids.includes(each.id)">{{ each.name }}</option>
        </select></label>
      </div>
      <div class="buttons">
        <button data-testid="set-apply">Apply</button>
        <button type="button" data-testid="set-move" @click="place">Move</button>
        <button type="button" class="danger" data-testid="set-remove" @click="remove">Remove</button>
      </div>
    </form>
    <form class="row" v-if="!state.game.editing" @submit.prevent="reveal">
      <select v-model="revealTo" class="wide" required aria-label="Side to reveal it to" data-testid="reveal-to">
        <option value="">Reveal to…</option><option v-for="(_, name) in state.sides" :disabled="name === side">{{ name }}</option>
      </select>
      <button data-testid="reveal">Reveal</button>
    </form>`,
};

export const UnitDesk = {
  components: { UnitForm },
  props: ["ids", "side"],
  setup() {
    const isOpen = ref(false);
    watch(() => state.tab, (tab) => (isOpen.value = tab === "desk"), { immediate: true });
    return { isOpen };
  },
  template: `
    <details class="part umpire" :open="isOpen" @toggle="isOpen = $event.target.open">
      <summary data-testid="umpire">{{ state.game.editing ? "Change" : "Umpire" }}</summary>
      <UnitForm v-if="isOpen" :ids="ids" :side="side" />
    </details>`,
};

export const TrackDesk = {
  props: ["track"],
  setup: (props) => ({ remove: () => act(`Took ${format.track(props.track)} from ${state.side}`, "tracks/remove", { side: state.side, track: props.track }) }),
  template: `<button class="danger" data-testid="track-remove" @click="remove">Take it away</button>`,
};

// Kept outside the part, so that a look at another tab loses nothing.
const unit = reactive({ type: "", side: "", parent: "" });
const falsehood = reactive({ side: "", domain: "surface", of_side: "" });
const zone = reactive({ name: "", side: "" });

async function placeUnits() {
  const body = { ...unit, parent: unit.parent || null };
  const purpose = `Place ${body.side} ${body.type}`;
  let placed = Promise.resolve();
  for (let leave = "Cancel"; ; leave = "Done") {
    const answer = await ask("point", purpose, { verb: "Place", leave });
    if (!answer) return;
    // Not awaited: the first of a kind may wait for its simulator to start. In turn, so that they are numbered as clicked.
    placed = placed.then(() => act(`Placed ${body.side} ${body.type}`, "units", { ...body, at: answer.points[0] }));
  }
}

async function plant() {
  const body = { ...falsehood, of_side: falsehood.of_side || null };
  const answer = await ask("point", `Plant a false track for ${body.side}`, { verb: "Plant" });
  if (answer) act(`Planted a track for ${body.side}`, "tracks", { ...body, at: answer.points[0] });
}

const DIRECTOR_ONLY = "\0director"; // No side can have this name.
watch(() => zone.name, (name) => {
  const old = zones.value.find((each) => each.name === name);
  if (old) zone.side = old.side ?? (old.director_only ? DIRECTOR_ONLY : "");
});

/** With no side given, a zone that is redrawn keeps its readers. */
async function drawZone({ name, side }) {
  const readers = side === undefined ? {} : side === DIRECTOR_ONLY ? { side: null, public: false } : { side: side || null, public: null };
  const answer = await ask("area", `Zone ${name}`, { fewest: 3, verb: "Save" });
  if (answer && (await act(`Drew the zone ${name}`, "zones", { name, ...readers, points: answer.points }))) zone.name = "";
}

const back = reactive({ to: "", isUnderWay: false });

async function rewind() {
  const read = format.readTime(back.to, state.game.start, state.time, true);
  const time = typeof read === "number" ? Math.max(0, read) : read;
  const when = typeof time === "number" ? format.when(state.game.start, time, state.time) : time;
  if (!confirm(`Take the game back to ${when}, for everyone? What has happened since stays in the store, as a run of its own.`)) return;
  back.isUnderWay = true;
  const reply = await command("rewind", { time });
  back.isUnderWay = false;
  if (!reply) return;
  back.to = "";
  const differs = reply.differs.length ? ` ${reply.differs.join(", ")} did not play the same way again.` : "";
  notify(`The game stands at ${format.when(state.game.start, reply.sim_time, reply.sim_time)}, as run ${reply.run}.${differs}`, differs ? "warning" : "good");
}

const spell = reactive({ sea_state: "", visibility: "", hours: "" });

function setWeather() {
  const body = { sea_state: spell.sea_state === "" ? null : spell.sea_state, visibility: spell.visibility === "" ? null : `${spell.visibility} km` };
  if (spell.hours !== "") body.until = Math.round(state.status.sim_time + spell.hours * 3600);
  return act("Changed the weather", "weather", body);
}

export const Desk = {
  setup() {
    const [relations, types] = [shallowRef({}), shallowRef({})];
    const pullRelations = async () => (relations.value = (await get("sides")).sides);
    useRepeat(3000, pullRelations, () => state.status?.draft?.revision ?? made.value);
    const last = shallowRef(null);
    const pullLast = async () => (last.value = state.game.editing || !canCommand() ? null : (await get("changes")).changes[0]);
    useRepeat(2000, pullLast, () => `${made.value} ${state.run}`);
    // A site's types come late: when it joins, or when the editor has loaded its simulator.
    async function pullTypes() {
      const found = (await get("types")).types;
      if (JSON.stringify(found) !== JSON.stringify(types.value)) types.value = found;
    }
    useRepeat(3000, pullTypes, () => state.status?.draft?.revision);
    onMounted(() => (board.onDrop = (from, to) => move(selectedIds(), from, to)));
    onUnmounted(() => (board.onDrop = null));
    watch(() => unit.side, () => (unit.parent = ""));
    const pairs = computed(() => Object.keys(relations.value).flatMap((side, place, all) => all.slice(place + 1).map((other) => {
      const { enemies, allies } = relations.value[side];
      return { side, other, relation: allies.includes(other) ? "allied" : enemies.includes(other) ? "hostile" : "neutral" };
    })));
    const relate = ({ side, other }, relation) => act(`Made ${side} and ${other} ${relation}`, "sides", { side, other, relation });
    const removeZone = ({ name }) => act(`Deleted the zone ${name}`, "zones", { name });
    const ofDomain = (domain) => Object.values(types.value).filter((type) => type.domain === domain);
    const superiors = useSuperiors(() => unit.side);
    return { back, rewind, spell, setWeather, unit, falsehood, zone, zones, pairs, last, superiors, ofDomain, placeUnits, plant, drawZone, removeZone, relate, undoLast, DIRECTOR_ONLY, DOMAINS, RELATIONS };
  },
  template: `
    <fieldset class="tab form" :disabled="!canCommand()">
      <p v-if="state.game.editing">Select units to change them or give them orders, and drag them to move them.</p>
      <div class="row" v-else>
        <button :disabled="!last" title="Ctrl+Z" data-testid="undo" @click="undoLast"><i class="mdi-undo"></i>Undo</button>
        <p class="wide" data-testid="last-change">{{ last?.text ?? "Select units to change them, and drag them to move them." }}</p>
      </div>
      <form class="row" v-if="!state.game.editing" @submit.prevent="rewind">
        <input v-model="back.to" required aria-label="Time to rewind to" placeholder="Back to 06:30, or -20m" data-testid="rewind-to" />
        <button :disabled="back.isUnderWay" data-testid="rewind">Rewind</button>
      </form>
      <h2>Place units</h2>
      <form @submit.prevent="placeUnits">
        <label>Type<select v-model="unit.type" required data-testid="place-type">
          <optgroup v-for="domain in DOMAINS" :label="format.sentence(domain)"><option v-for="type in ofDomain(domain)" :title="type.description">{{ type.name }}</option></optgroup>
        </select></label>
        <div class="row">
          <label>Side<select v-model="unit.side" required data-testid="place-side"><option v-for="(_, name) in state.sides">{{ name }}</option></select></label>
          <label>Superior<select v-model="unit.parent"><option value="">None</option><option v-for="each in superiors" :value="each.id">{{ each.name }}</option></select></label>
          <button data-testid="place">Place</button>
        </div>
      </form>
      <h2 v-if="!state.game.editing">False track</h2>
      <form class="row" v-if="!state.game.editing" @submit.prevent="plant">
        <label>For<select v-model="falsehood.side" required data-testid="plant-side"><option v-for="(_, name) in state.sides">{{ name }}</option></select></label>
        <label>Domain<select v-model="falsehood.domain"><option v-for="domain in DOMAINS">{{ domain }}</option></select></label>
        <label>Of side<select v-model="falsehood.of_side"><option value="">none</option><option v-for="(_, name) in state.sides">{{ name }}</option></select></label>
        <button data-testid="plant">Plant</button>
      </form>
      <h2 v-if="pairs.length">Sides</h2>
      <ul class="rules" v-if="pairs.length">
        <li v-for="pair in pairs" :key="pair.side + ' ' + pair.other">
          <span>{{ pair.side }} and {{ pair.other }}</span>
          <div class="segments">
            <button v-for="relation in RELATIONS" :aria-pressed="pair.relation === relation"
              :data-testid="['relation', pair.side, pair.other, relation].join('-')" @click="pair.relation === relation || relate(pair, relation)">{{ relation }}</button>
          </div>
        </li>
      </ul>
      <h2>Weather</h2>
      <form class="row" @submit.prevent="setWeather">
        <label>Sea state<input v-model="spell.sea_state" type="number" min="0" max="9" data-testid="sea-state" /></label>
        <label>Visibility, km<input v-model="spell.visibility" type="number" min="0" step="any" /></label>
        <label>For, hours<input v-model="spell.hours" type="number" min="0" step="any" data-testid="weather-hours" /></label>
        <button data-testid="weather-set">Set</button>
      </form>
      <h2>Zones</h2>
      <ul class="rules" v-if="zones.length">
        <li v-for="each in zones" data-testid="zone">
          <span class="wide">{{ each.name }} <small>{{ each.side ?? (each.director_only && 'director only') }}</small></span>
          <button class="quiet" title="Redraw" aria-label="Redraw" @click="drawZone({ name: each.name })"><i class="mdi-pencil"></i></button>
          <button class="quiet" title="Delete" aria-label="Delete" @click="removeZone(each)"><i class="mdi-close"></i></button>
        </li>
      </ul>
      <form class="row" @submit.prevent="drawZone(zone)">
        <label>Name<input v-model.trim="zone.name" required data-testid="zone-name" /></label>
        <label>Seen by<select v-model="zone.side"><option value="">All</option><option v-for="(_, name) in state.sides">{{ name }}</option><option :value="DIRECTOR_ONLY">The director</option></select></label>
        <button data-testid="zone-draw">Draw</button>
      </form>
    </fieldset>`,
};
