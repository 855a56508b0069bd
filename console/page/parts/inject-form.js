// The form for one inject: its trigger, and each of its acts. Keys that it does not show are kept.

import { get } from "../api.js";
import * as format from "../format.js";
import { ask, DOMAINS, RELATIONS, state, zones } from "../state.js";
import { onMounted, reactive, ref, shallowRef } from "../vue.js";

const EVENTS = ["contact", "fire", "damaged", "destroyed", "zone_entry", "order_done"];
const ACTIONS = ["go_to", "patrol", "attack", "stop", "resume", "weapons_free", "weapons_hold"];
const TRIGGERS = { at: "At a time", when: "On an event", after: "After an inject", hand: "By hand" };
const TRIGGER_KEYS = { at: ["at"], when: ["when", "side", "entity", "zone", "delay"], after: ["after", "delay"], hand: [] };

// Each field is its key, its label, its kind, and whether it may be left empty.
const UNIT = ["entity", "Unit", "unit"];
const ACTS = {
  text: ["Message", ["to", "To", "readers", true], ["from", "From", "line", true], ["text", "Text", "text"]],
  add: ["Reinforcement", ["type", "Type", "type"], ["side", "Side", "side"], ["id", "Id", "line"], ["parent", "Superior", "unit", true], ["count", "How many", "number", true], ["at", "At", "point"], ["go_to", "Going to", "path", true]],
  order: ["Order", UNIT, ["action", "Action", "action"], ["points", "Points", "path", true], ["target", "Target", "unit", true]],
  set: ["Change a unit", UNIT, ["side", "Side", "side", true], ["at", "Move to", "point", true], ...["health", "ammunition", "fuel"].map((key) => [key, `${format.sentence(key)}, %`, "share", true])],
  remove: ["Remove a unit", ["name", "Unit", "unit"]],
  reveal: ["Reveal a unit", UNIT, ["side", "To", "side"]],
  plant: ["False track", ["side", "For", "side"], ["domain", "Domain", "domain", true], ["of_side", "Seems", "side", true], ["at", "At", "point"]],
  hide: ["Take a track away", UNIT, ["side", "From", "side"]],
  ...Object.fromEntries(RELATIONS.map((key) => [key, [`Make sides ${key}`, ["side", "Side", "side"], ["other", "And", "side"]]])),
  draw: ["Draw a zone", ["name", "Name", "line"], ["side", "Seen by", "side", true], ["points", "Outline", "area"]],
  erase: ["Delete a zone", ["name", "Zone", "zone"]],
  weather: ["Weather", ["sea_state", "Sea state", "number", true], ["visibility", "Visibility, such as 2 km", "line", true], ["until", "Until, from the game's start, such as 1d 6h", "line", true]],
};

const filled = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "" && value != null));
const copy = (data) => JSON.parse(JSON.stringify(data));
const typedSpan = (seconds) => (Number.isInteger(seconds) ? format.duration(seconds) : `${seconds}s`);

function actsOf(inject) {
  return Object.keys(ACTS).flatMap((key) => {
    const given = inject[key];
    if (!given) return [];
    if (key === "text") return [{ key, values: { to: inject.to?.join(", "), from: inject.from, text: given } }];
    if (key === "weather") return [{ key, values: { ...copy(given), visibility: given.visibility && `${given.visibility / 1000} km`, until: given.until && typedSpan(given.until) } }];
    if (RELATIONS.includes(key)) return [{ key, values: { side: given[0], other: given[1] } }];
    return [given].flat().map((each) => ({ key, values: typeof each === "string" ? { name: each } : copy(each) }));
  });
}

function written(acts) {
  const inject = {};
  for (const { key, values } of acts) {
    if (key === "text") Object.assign(inject, filled({ ...values, to: values.to?.split(",").map((name) => name.trim()).filter(Boolean) }));
    else if (RELATIONS.includes(key)) inject[key] = [values.side, values.other];
    else if (key === "weather") inject[key] = filled(values);
    else (inject[key] ??= []).push(["remove", "erase"].includes(key) ? values.name : filled(values));
  }
  return inject;
}

/** Return a form's state for an inject as the server lists it, or for a new one. */
export function draftOf(inject = null, time = null) {
  // On this page 06:00:00 is a time of day, and in a scenario it is elapsed time.
  const given = !inject ? { at: "" } : /^\d+:/.test(inject.at ?? "") ? { ...inject, at: format.duration(time) } : inject;
  const acts = inject ? actsOf(inject) : [{ key: "text", values: {} }];
  const trigger = Object.keys(TRIGGERS).find((key) => key in given) ?? "hand";
  const { id, held, notes, at, when, side, entity, zone, after, delay } = given;
  return reactive({ id, held, notes, at, when, side: side ?? "", entity, zone, after, delay: delay && typedSpan(delay), trigger, acts });
}

export function injectOf(draft) {
  const trigger = Object.fromEntries(TRIGGER_KEYS[draft.trigger].map((key) => [key, draft[key]]));
  if (trigger.when !== "zone_entry") delete trigger.zone;
  if (trigger.at) {
    const time = format.readTime(trigger.at, state.game.start, state.time);
    trigger.at = typeof time === "number" ? format.duration(Math.ceil(time)) : time;
  }
  return { ...filled({ id: draft.id, held: draft.held, notes: draft.notes, ...trigger }), ...written(draft.acts) };
}

export const InjectForm = {
  props: ["draft", "others"],
  emits: ["save", "cancel"],
  setup(props) {
    const [types, units, more] = [shallowRef([]), shallowRef([]), ref("")];
    onMounted(async () => {
      const [listed, { types: known }] = await Promise.all([get("units"), get("types")]);
      [types.value, units.value] = [Object.keys(known), [...listed.headquarters, ...listed.units].slice(0, 2000)];
    });
    const choices = (kind) => ({ side: Object.keys(state.sides), type: types.value, zone: zones.value.map((each) => each.name), domain: DOMAINS })[kind];
    async function pick(values, [key, label, kind]) {
      const answer = await ask(kind, label, { verb: "Done", ...(kind === "area" ? { fewest: 3 } : {}) });
      if (answer) values[key] = kind === "point" ? answer.points[0] : answer.points;
    }
    const picked = (value, kind) => (!value ? "Pick on the map" : kind === "point" ? format.position(...value) : format.count(value.length, "point"));
    function addAct() {
      const { key, values } = { key: more.value, values: {} };
      if (ACTS[key].includes(UNIT)) values.entity = state.selected?.id;
      // A new inject's empty message gives way to the first act that is chosen.
      props.draft.acts = [...props.draft.acts.filter((each) => each.key !== "text" || each.values.text), { key, values }];
      more.value = "";
    }
    const isTaken = (key) => ["text", "weather", ...RELATIONS].includes(key) && props.draft.acts.some((each) => each.key === key);
    return { ACTS, ACTIONS, EVENTS, TRIGGERS, units, more, choices, pick, picked, addAct, isTaken };
  },
  template: `
    <form class="inject-form" data-testid="inject-form" @submit.prevent="$emit('save')">
      <h2>{{ draft.id ? "Inject " + draft.id : "New inject" }}</h2>
      <div class="pairs">
        <label>Fires<select v-model="draft.trigger" data-testid="inject-trigger"><option v-for="(label, key) in TRIGGERS" :value="key">{{ label }}</option></select></label>
        <label v-if="draft.trigger === 'at'">Time<input v-model.trim="draft.at" required placeholder="06:30, +20m or 2d 6h" data-testid="inject-at"
          title="A time of day such as 06:30, a span from now such as +20m, or elapsed time such as 90m" /></label>
        <template v-if="draft.trigger === 'when'">
          <label>Event<input v-model.trim="draft.when" list="inject-events" required data-testid="inject-when" /></label>
          <label>Of side<select v-model="draft.side"><option value="">Any</option><option v-for="name in choices('side')">{{ name }}</option></select></label>
          <label>Of unit<input v-model.trim="draft.entity" list="inject-units" placeholder="Any" /></label>
          <label v-if="draft.when === 'zone_entry'">Zone<select v-model="draft.zone" required><option v-for="name in choices('zone')">{{ name }}</option></select></label>
        </template>
        <label v-if="draft.trigger === 'after'">Inject<select v-model="draft.after" required><option v-for="each in others" :value="each.id" :disabled="each.id === draft.id">{{ each.id }}: {{ each.text.slice(0, 50) }}</option></select></label>
        <label v-if="['when', 'after'].includes(draft.trigger)">Delay<input v-model.trim="draft.delay" placeholder="Such as 20m" /></label>
      </div>
      <fieldset v-for="(act, place) in draft.acts" :key="act" class="act">
        <div class="row"><b class="wide">{{ ACTS[act.key][0] }}</b>
          <button v-if="draft.acts.length > 1" type="button" class="quiet" title="Leave this out" aria-label="Leave this out" @click="draft.acts.splice(place, 1)"><i class="mdi-close"></i></button>
        </div>
        <div class="pairs">
          <label v-for="[key, label, kind, optional] in ACTS[act.key].slice(1)" :class="{ whole: kind === 'text' }">{{ label }}
            <textarea v-if="kind === 'text'" v-model="act.values[key]" rows="3" required :data-testid="'act-' + key"></textarea>
            <select v-else-if="choices(kind)" v-model="act.values[key]" :required="!optional" :data-testid="'act-' + key"><option v-if="optional" value=""></option><option v-for="name in choices(kind)">{{ name }}</option></select>
            <button v-else-if="['point', 'path', 'area'].includes(kind)" type="button" :data-testid="'act-' + key" @click="pick(act.values, [key, label, kind])">{{ picked(act.values[key], kind) }}</button>
            <input v-else-if="kind === 'share'" type="number" min="0" max="100" step="any" :value="act.values[key] == null ? '' : Number((act.values[key] * 100).toFixed(3))" :data-testid="'act-' + key"
              @change="act.values[key] = $event.target.value === '' ? null : $event.target.value / 100" />
            <input v-else v-model="act.values[key]" :type="kind === 'number' ? 'number' : 'text'" :list="'inject-' + kind + (kind === 'readers' ? '' : 's')" :required="!optional"
              :placeholder="kind === 'readers' ? 'All sides' : ''" autocomplete="off" :data-testid="'act-' + key" />
          </label>
        </div>
      </fieldset>
      <select v-model="more" aria-label="Another act" data-testid="inject-more" @change="addAct">
        <option value="">Add an act…</option><option v-for="([label], key) in ACTS" :value="key" :disabled="isTaken(key)">{{ label }}</option>
      </select>
      <input v-model="draft.notes" v-if="!draft.notes?.includes('\\n')" aria-label="Notes" placeholder="Notes, for the umpire alone" />
      <textarea v-else v-model="draft.notes" rows="3" aria-label="Notes"></textarea>
      <div class="row">
        <label class="tick wide"><input type="checkbox" v-model="draft.held" />Held</label>
        <button type="button" @click="$emit('cancel')">Cancel</button>
        <button class="primary" data-testid="inject-save">{{ draft.id ? "Save" : "Add" }}</button>
      </div>
      <datalist id="inject-events"><option v-for="kind in EVENTS" :value="kind"></option></datalist>
      <datalist id="inject-actions"><option v-for="action in ACTIONS" :value="action"></option></datalist>
      <datalist id="inject-units"><option v-for="each in units" :value="each.id">{{ each.name }}</option></datalist>
      <datalist id="inject-readers"><option v-for="name in [...Object.keys(state.sides), ...Object.keys(state.game.seats)]" :value="name"></option></datalist>
    </form>`,
};
