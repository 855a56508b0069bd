// The director's injects, on a timeline.

import { get, request } from "../api.js";
import * as format from "../format.js";
import { command, isOver, notify, state, useRepeat } from "../state.js";
import { computed, nextTick, ref, shallowRef } from "../vue.js";
import { draftOf, InjectForm, injectOf } from "./inject-form.js";

const TONES = { waiting: "active", held: "warning", fired: "muted", failed: "bad" };
const ROWS_AT_FIRST = 200;
const PAST_ROWS = 3;

// Kept outside the part, so that a look at another tab loses nothing.
const injects = shallowRef([]);
const draft = shallowRef(null);

const isPast = (each) => ["fired", "failed"].includes(each.state);

export const Injects = {
  components: { InjectForm },
  setup() {
    const [changes, chosen, showsAll, isSaving] = [ref(0), ref(null), ref(false), ref(false)];
    const pull = async () => isOver() || (injects.value = (await get("injects")).injects);
    useRepeat(() => 1000 + 5 * injects.value.length, pull, () => [changes.value, state.run].join());
    async function send(path, body, confirmation) {
      const reply = await command(path, body, confirmation);
      changes.value++;
      return reply;
    }
    // A row moves away once it has fired, and the second half of a double click would fall on the next.
    const act = (verb, { id }, done, click) => click.detail < 2 && send(`injects/${verb}`, { ids: [id] }, `Inject ${id} is ${done}`);
    async function save() {
      if (isSaving.value) return;
      isSaving.value = true;
      const reply = await send("injects", { injects: [injectOf(draft.value)] }, "The inject is planned");
      isSaving.value = false;
      if (!reply) return;
      draft.value = null;
      await pull();
      choose({ id: reply.ids[0] });
    }
    async function load({ target }) {
      try {
        const sendSheet = (query) => request(`injects/load${query}`, { method: "POST", body: target.files[0] });
        const reply = await sendSheet("").catch((error) => {
          if (error.status === 412 && confirm(`${error.message}\n\nReplace those that have not fired?`)) return sendSheet("?replace=true");
          throw error;
        });
        const { ids, kept } = await reply.json();
        notify(`Loaded ${format.count(ids.length, "inject")}.${kept ? ` ${kept} more had fired or were there already.` : ""}`);
      } catch (error) {
        notify(error.message, "bad");
      }
      target.value = "";
      changes.value++;
    }
    const timed = computed(() => injects.value.filter((each) => each.time !== null));
    const endS = computed(() => Math.max(1, state.status?.until ?? 0, state.time, (timed.value.at(-1)?.time ?? 0) * (state.status?.until ? 1 : 1.05)));
    const left = (time) => ({ left: `${(100 * time) / endS.value}%` });
    const groups = computed(() => {
      const [past, rest] = [injects.value.filter(isPast), injects.value.filter((each) => !isPast(each))];
      const failed = past.slice(0, -PAST_ROWS).filter((each) => each.state === "failed");
      const few = (rows) => (showsAll.value ? rows : rows.slice(0, ROWS_AT_FIRST));
      return [
        ["Fired", showsAll.value ? past : [...few(failed), ...past.slice(-PAST_ROWS)]],
        ["To come", few(rest.filter((each) => each.time !== null))],
        ["On an event, or by hand", few(rest.filter((each) => each.time === null))],
      ].filter(([, rows]) => rows.length);
    });
    const hidden = computed(() => injects.value.length - groups.value.flatMap(([, rows]) => rows).length);
    async function choose({ id }) {
      chosen.value = id;
      showsAll.value ||= !groups.value.some(([, rows]) => rows.some((each) => each.id === id));
      await nextTick();
      document.querySelector(".inject-list .chosen")?.scrollIntoView({ block: "nearest" });
    }
    const when = (each) => (each.time === null ? format.sentence(each.trigger) : format.when(state.game.start, each.time, state.time));
    const edit = (each) => (draft.value = draftOf(each?.inject, each?.time));
    return { injects, draft, chosen, showsAll, timed, endS, groups, hidden, left, choose, when, edit, act, save, load, isPast, TONES };
  },
  template: `
    <fieldset class="tab form injects" :disabled="!canCommand()">
      <InjectForm v-if="draft" :draft="draft" :others="injects" @save="save" @cancel="draft = null" />
      <template v-else>
        <div class="row">
          <button class="primary" data-testid="inject-new" @click="edit(null)">New inject</button>
          <label class="file">Load a CSV<input type="file" accept=".csv,.tsv,.txt" data-testid="inject-file" @change="load" /></label>
        </div>
        <p v-if="!injects.length">No injects. An inject is a message, an order, a reinforcement or another act, that fires at a time, on an event, or by hand.</p>
        <div v-if="timed.length" data-testid="inject-timeline">
          <div class="inject-line">
            <span class="gone" :style="{ width: left(state.time).left }"></span>
            <span v-for="each in timed" :key="each.id" class="mark" :class="[TONES[each.state], { chosen: each.id === chosen }]" :style="left(each.time)"
              :title="when(each) + ' ' + each.text" @click="choose(each)"></span>
          </div>
          <div class="row"><small class="wide">{{ format.when(state.game.start, 0, state.time) }}</small><small>{{ format.when(state.game.start, endS, state.time) }}</small></div>
        </div>
        <template v-for="[title, rows] in groups" :key="title">
          <h2>{{ title }}</h2>
          <ul class="inject-list">
            <li v-for="each in rows" :key="each.id" :class="[TONES[each.state], { chosen: each.id === chosen }]" :data-testid="'inject-' + each.id">
              <div class="row">
                <b :title="each.trigger">{{ when(each) }}</b><small class="wide">{{ each.id }}</small>
                <span v-if="each.state !== 'waiting'" class="pill">{{ each.state }}</span>
                <template v-if="!isPast(each)">
                  <button v-if="!state.game.editing" class="quiet" title="Fire now" aria-label="Fire now" @click="act('fire', each, 'fired', $event)"><i class="mdi-flash"></i></button>
                  <button v-if="each.state === 'held'" class="quiet" title="Release" aria-label="Release" @click="act('release', each, 'released', $event)"><i class="mdi-play"></i></button>
                  <button v-else class="quiet" title="Hold" aria-label="Hold" @click="act('hold', each, 'held', $event)"><i class="mdi-pause"></i></button>
                  <button class="quiet" title="Change" aria-label="Change" @click="edit(each)"><i class="mdi-pencil"></i></button>
                  <button class="quiet" title="Delete" aria-label="Delete" @click="act('remove', each, 'deleted', $event)"><i class="mdi-close"></i></button>
                </template>
              </div>
              <span class="what">{{ format.capital(each.text) }}</span>
              <small v-if="each.reason" class="bad block">{{ each.reason }}</small>
              <small v-if="each.inject.notes" class="block notes">{{ each.inject.notes }}</small>
            </li>
          </ul>
        </template>
        <button v-if="hidden" class="link" @click="showsAll = true">Show {{ hidden }} more</button>
      </template>
    </fieldset>`,
};
