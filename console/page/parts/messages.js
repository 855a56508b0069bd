// Messages between seats and the umpire, and the requests that the umpire answers.

import { post } from "../api.js";
import * as format from "../format.js";
import { board } from "../map/board.js";
import { ask, canWrite, command, isDirector, isLive, notify, scene, state } from "../state.js";
import { requestedRate, setRate } from "../transport.js";
import { computed, nextTick, reactive, ref, watch } from "../vue.js";

const UMPIRE = "umpire";
const REQUESTS = { decision: "a decision", slow: "a slower clock", pause: "a pause" };
const SLOWER_BY = 4;
const FASTEST_SLOW_RATE = 60;
const blank = () => ({ to: [], text: "", request: false, attached: null });

// Kept outside the part, so that a look at another tab loses nothing. "" is a new thread, and null the list.
const opened = ref(null);
const drafts = reactive(new Map());

const me = () => state.seat ?? (isDirector() ? UMPIRE : state.game.seat);
export const unread = () => state.threads.reduce((sum, thread) => sum + thread.unread, 0);

function open(id) {
  if (!drafts.has(id)) drafts.set(id, blank());
  opened.value = id;
  Object.assign(state, { tab: "messages", docks: true });
}

/** A track may be lost before the message is sent, and its number means something else to the umpire's other readers. */
function withItsPlace(attached) {
  const contact = state.picture.contacts.find((each) => each.track === attached.track);
  return contact ? { at: [contact.lon, contact.lat], ...(isDirector() ? {} : attached) } : attached;
}

export function writeAbout(attached) {
  open("");
  drafts.get("").attached = withItsPlace(attached);
}

export const askOfClock = (request) => command("threads", { to: [UMPIRE], request, text: `Please ${request === "slow" ? "slow" : "stop"} the clock.` }, "The director is asked.");

let heard = { scene: null };
watch(() => state.threads, (threads) => {
  const latest = threads.find((thread) => thread.unread)?.messages.at(-1);
  const isNews = latest && heard.scene === scene() && !heard.ids.has(latest.id) && !(isDirector() && latest.request);
  if (isNews && isLive() && latest.author !== me()) notify(`${latest.author}: ${latest.text.length > 160 ? `${latest.text.slice(0, 160)}…` : latest.text}`, "active");
  heard = { scene: scene(), ids: new Set(threads.map((thread) => thread.messages.at(-1).id)) };
});

const Composer = {
  props: ["thread"],
  setup(props) {
    const id = props.thread?.id ?? "";
    const [draft, sending] = [drafts.get(id), ref(false)];
    const readers = computed(() => {
      const sides = isDirector() ? Object.keys(state.sides) : [state.side];
      const ofSide = (side) => [
        [["director", "hub", UMPIRE].includes(side) ? `${side} (side)` : side, `All of ${side}`],
        ...Object.keys(state.game.seats).filter((name) => state.game.seats[name].side === side && name !== me()).map((name) => [name, name]),
      ];
      return [...(isDirector() ? [] : [[UMPIRE, "Umpire"]]), ...sides.flatMap(ofSide)];
    });
    const toggle = (name) => (draft.to = draft.to.includes(name) ? draft.to.filter((each) => each !== name) : [...draft.to, name]);
    const mayRequest = computed(() => !isDirector() && (props.thread?.members ?? draft.to).includes(UMPIRE));
    async function attach() {
      const answer = await ask("point", "Attach a place or track", { takesTracks: true, verb: "Attach" });
      if (answer) draft.attached = answer.track ? withItsPlace({ track: answer.track }) : { at: answer.points[0] };
    }
    async function send(answer) {
      if (sending.value) return;
      if (!id && !draft.to.length) return notify("Choose who is to read it.", "bad");
      sending.value = true;
      const text = draft.text.trim() || (answer && `${format.sentence(answer)}.`);
      const request = draft.request && mayRequest.value ? "decision" : null;
      const reply = await command("threads", { ...(id ? { thread: id } : { to: draft.to }), text, request, answer, ...draft.attached });
      sending.value = false;
      if (!reply) return;
      Object.assign(draft, blank());
      if (reply.threads.length === 1) open(reply.threads[0]);
      else opened.value = null;
    }
    return { draft, sending, readers, toggle, mayRequest, attach, send };
  },
  template: `
    <form class="composer" @submit.prevent="send(null)">
      <div v-if="!thread" class="chips" role="group" aria-label="To">
        <button v-for="[name, label] in readers" type="button" :aria-pressed="draft.to.includes(name)" :data-testid="'to-' + name" @click="toggle(name)">{{ label }}</button>
      </div>
      <textarea v-model="draft.text" rows="2" required aria-label="Message" :placeholder="thread ? 'Reply' : 'Message'" data-testid="thread-text"
        @keydown.enter.exact.prevent="$event.isComposing || $event.target.form.requestSubmit()"></textarea>
      <div class="row">
        <button v-if="draft.attached" type="button" title="Remove" @click="draft.attached = null">
          {{ draft.attached.track ? format.track(draft.attached.track) : format.position(...draft.attached.at) }}<i class="mdi-close"></i>
        </button>
        <button v-else type="button" title="Attach a place or track" aria-label="Attach a place or track" data-testid="attach" @click="attach"><i class="mdi-map-marker"></i></button>
        <label v-if="mayRequest" class="tick"><input type="checkbox" v-model="draft.request" data-testid="thread-request" />Needs a decision</label>
        <template v-if="isDirector() && thread?.request === 'decision'">
          <button type="button" data-testid="thread-grant" @click="send('granted')">Grant</button>
          <button type="button" data-testid="thread-refuse" @click="send('refused')">Refuse</button>
        </template>
        <button class="primary last" :disabled="sending" data-testid="thread-send">Send</button>
      </div>
    </form>`,
};

export const Messages = {
  components: { Composer },
  setup() {
    const list = ref();
    const thread = computed(() => state.threads.find((each) => each.id === opened.value));
    const between = ({ members, side }) => `${members.filter((each) => each !== me()).join(", ") || me()}${isDirector() && !members.includes(side) ? ` (${side})` : ""}`;
    watch(() => [thread.value?.id, thread.value?.messages.length].join(), async () => {
      const { id, messages, unread: isUnread } = thread.value ?? {};
      if (isUnread && canWrite()) post("threads/read", { thread: id, count: messages.length }).catch(console.warn);
      await nextTick();
      list.value?.scrollTo(0, list.value.scrollHeight);
    }, { immediate: true });
    function visit({ at, track }, side) {
      const contact = side === state.side && state.picture.contacts.find((each) => each.track === track);
      if (!contact) return board.point(...at);
      state.selected = { track };
      board.reveal(contact.lon, contact.lat);
    }
    return { opened, thread, list, open, between, visit, me, REQUESTS };
  },
  template: `
    <section class="tab" v-if="thread || opened === ''">
      <div class="row">
        <button class="quiet" aria-label="All threads" title="All threads" data-testid="threads" @click="opened = null"><i class="mdi-chevron-left"></i></button>
        <b>{{ thread ? between(thread) : "New message" }}</b>
      </div>
      <ol v-if="thread" class="list letters" ref="list">
        <li v-for="message in thread.messages" :key="message.id" :class="{ own: message.author === me() }" data-testid="letter">
          <small><b>{{ message.author }}</b> {{ format.when(state.game.start, message.time, state.time) }}
            <span v-if="message.request" class="pill warning">asks for {{ REQUESTS[message.request] }}</span>
            <span v-if="message.answer" class="pill" :class="message.answer === 'granted' ? 'good' : 'bad'">{{ message.answer }}</span>
          </small>
          <p>{{ message.text }}</p>
          <button v-if="message.at" class="link" data-testid="attached" @click="visit(message, thread.side)">
            <i class="mdi-map-marker"></i>{{ message.track ? format.track(message.track) : format.position(...message.at) }}
          </button>
        </li>
      </ol>
      <Composer v-if="canWrite()" :key="opened" :thread="thread" />
    </section>
    <section class="tab" v-else>
      <div class="row" v-if="canWrite()"><button data-testid="thread-new" @click="open('')"><i class="mdi-pencil"></i>New message</button></div>
      <ol class="list threads">
        <li v-for="each in state.threads" :key="each.id" :class="{ unread: each.unread }" tabindex="0" data-testid="thread" @click="open(each.id)" @keydown.enter="open(each.id)">
          <div><b>{{ between(each) }}</b><p>{{ each.messages.at(-1).text }}</p></div>
          <span v-if="each.request" class="pill warning">unanswered</span>
          <span v-if="each.unread" class="badge" :aria-label="each.unread + ' unread'">{{ each.unread }}</span>
          <small>{{ format.when(state.game.start, each.messages.at(-1).time, state.time) }}</small>
        </li>
        <li v-if="!state.threads.length" class="empty">No messages yet.</li>
      </ol>
    </section>`,
};

/** The director sees each request of the clock over the map. One answer serves all who asked the same. */
export const ClockRequests = {
  setup() {
    const asked = computed(() => ["pause", "slow"].map((request) => [request, state.threads.filter((each) => each.request === request)]).filter(([, threads]) => threads.length));
    const slower = computed(() => Math.min(FASTEST_SLOW_RATE, Math.ceil((state.status?.rate || requestedRate() || 1) / SLOWER_BY)));
    async function answer(request, threads, isGranted) {
      const rate = Math.min(slower.value, requestedRate() ?? Infinity);
      if (isGranted && !(await (request === "pause" ? command("clock/pause") : setRate(rate)))) return;
      const text = !isGranted ? "The clock goes on." : request === "pause" ? "The clock is stopped." : `The clock is slowed to ${format.rate(rate)}.`;
      for (const { id } of threads) {
        await command("threads", { thread: id, text, answer: isGranted ? "granted" : "refused" });
        await command("threads/read", { thread: id });
      }
    }
    const who = (threads) => [...new Set(threads.map((each) => each.messages.findLast((message) => message.request).author))];
    return { asked, slower, answer, who, REQUESTS };
  },
  template: `
    <div v-for="[request, threads] in asked" :key="request" class="floating request row" role="alert" data-testid="clock-request">
      <span><b>{{ who(threads).join(", ") }}</b> {{ who(threads).length > 1 ? "ask" : "asks" }} for {{ REQUESTS[request] }}.</span>
      <button class="primary" data-testid="grant" @click="answer(request, threads, true)">{{ request === "pause" ? "Pause" : "Slow to " + format.rate(slower) }}</button>
      <button data-testid="refuse" @click="answer(request, threads, false)">Refuse</button>
    </div>`,
};
