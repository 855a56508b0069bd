// Orders: the buttons for what some units take, and lists of what became of each.

import { get, Refusal } from "../api.js";
import * as format from "../format.js";
import { board } from "../map/board.js";
import { giveOrder, labelOf } from "../ordering.js";
import { command, notify, onChange, state, useRepeat, viewpoint } from "../state.js";
import { computed, ref, shallowRef, watch } from "../vue.js";

const TONES = { pending: "warning", accepted: "active", refused: "bad", done: "good", superseded: "muted" };

/** The fields that an order declares. It keeps their values for the next time. */
export const OrderForm = {
  props: ["inputs", "asks", "values"],
  emits: ["send", "cancel"],
  setup(props, { emit }) {
    watch(() => props.inputs, (inputs) => inputs.forEach(({ key, choices }) => (props.values[key] ??= choices[0] ?? "")), { immediate: true });
    const send = () => emit("send", Object.fromEntries(props.inputs.map(({ key }) => [key, props.values[key].trim()]).filter(([, value]) => value)));
    return { send };
  },
  template: `
    <form class="fields" data-testid="order-form" @submit.prevent="send">
      <template v-for="input in inputs" :key="input.key">
        <span>{{ input.label }}</span>
        <select v-if="input.choices.length" v-model="values[input.key]" :aria-label="input.label">
          <option v-for="choice in input.choices">{{ choice }}</option>
        </select>
        <input v-else v-model="values[input.key]" :aria-label="input.label" :inputmode="input.bounds ? 'decimal' : null"
          :placeholder="input.hint || input.bounds?.map(format.number).join(' to ')" />
      </template>
      <button type="button" @click="$emit('cancel')">Cancel</button>
      <button class="primary">{{ ["nothing", "speed", "text"].includes(asks) ? "Send" : "Pick on the map" }}</button>
    </form>`,
};

/** Buttons for what the named units declare. With a `track`, only for orders that can be aimed at it. */
export const OrderButtons = {
  components: { OrderForm },
  props: { named: Array, subordinates: Boolean, track: Number },
  emits: ["takers"],
  setup(props, { emit }) {
    const [repertoire, opened, problem] = [shallowRef(null), shallowRef(null), ref("")];
    const [values, start, startText, speed, speedUnit] = [ref({}), ref("now"), ref(""), ref(""), ref("")];
    const asked = () => JSON.stringify(props.named);
    async function pull() {
      const wanted = asked();
      try {
        const reply = await get("repertoire", { id: props.named, subordinates: props.subordinates });
        if (wanted !== asked()) return;
        [repertoire.value, problem.value] = [reply, ""];
        speedUnit.value ||= format.speedUnit(board.marks.units.get(reply.units[0])?.look.domain);
        emit("takers", reply.units);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        [repertoire.value, problem.value] = [null, error.message];
      }
    }
    useRepeat(3000, pull, asked);
    // No button may outlive the units that it was for.
    watch(asked, () => ([repertoire.value, opened.value] = [null, null]), { flush: "sync" });

    const kinds = computed(() => repertoire.value.orders.filter((kind) => !props.track || ["target", "point"].includes(kind.asks)));
    // Orders that only choose one of a few settings share a row.
    const isSetting = (kind) => kind.asks === "nothing" && !kind.inputs.length && ![null, "task"].includes(kind.aspect);
    const plainKinds = computed(() => kinds.value.filter((kind) => kind.asks !== "speed" && !isSetting(kind)));
    const settings = computed(() => [...new Set(kinds.value.filter(isSetting).map((kind) => kind.aspect))].map((aspect) => [aspect, kinds.value.filter((kind) => isSetting(kind) && kind.aspect === aspect)]));
    const shortLabel = (kind) => format.sentence(labelOf(kind).replace(new RegExp(`^${kind.aspect} `, "i"), ""));
    const speedKinds = computed(() => kinds.value.filter((kind) => kind.asks === "speed"));
    const speeds = computed(() => {
      const [slowest, fastest] = ["slowest_m_per_s", "fastest_m_per_s"].map((key) => repertoire.value[key] / format.SPEED_UNITS[speedUnit.value]);
      return fastest && slowest <= fastest ? `${format.number(slowest)} to ${format.number(fastest)}` : "Speed";
    });

    async function send(kind, more = {}) {
      const order = { action: kind.action, ...more, after: start.value === "after" };
      if (start.value === "at") {
        if (!startText.value.trim()) return notify("Give the time to start at, such as 06:30 or +20m.", "bad");
        order.at = format.readTime(startText.value, state.game.start, state.time);
      }
      opened.value = null;
      const aim = props.track ? { asks: "nothing" } : { asks: kind.asks, points: kind.points, isForSelection: true };
      if (await giveOrder({ ...order, track: props.track }, labelOf(kind), { ...aim, ids: repertoire.value.units })) start.value = "now";
    }
    const press = (kind) => (kind.inputs.length ? (opened.value = opened.value?.action === kind.action ? null : kind) : send(kind));
    function sendSpeed(kind) {
      const number = Number(speed.value.replace(",", "."));
      if (!speed.value.trim() || !(number >= 0)) return notify(`Give the speed as a number of ${speedUnit.value}.`, "bad");
      send({ ...kind, label: `${labelOf(kind)} ${number} ${speedUnit.value}` }, { speed_m_per_s: number * format.SPEED_UNITS[speedUnit.value] });
    }
    const testId = (kind) => `order-${kind.action.replaceAll("_", "-")}`;
    return { repertoire, problem, kinds, plainKinds, settings, shortLabel, speedKinds, speeds, opened, values, start, startText, speed, speedUnit, press, send, sendSpeed, labelOf, testId };
  },
  template: `
    <p v-if="problem" class="part muted">{{ problem }}</p>
    <div v-else-if="repertoire?.units.length && kinds.length" class="part orders" data-testid="order-buttons">
      <div class="buttons" v-if="plainKinds.length">
        <button v-for="kind in plainKinds" :key="kind.action + kind.asks" :data-testid="testId(kind)" :aria-pressed="kind.inputs.length ? opened?.action === kind.action : null"
          @click="press(kind)">{{ labelOf(kind) }}</button>
      </div>
      <OrderForm v-if="opened" :inputs="opened.inputs" :asks="track ? 'nothing' : opened.asks" :values="values" @cancel="opened = null" @send="send(opened, { details: $event })" />
      <div v-for="[aspect, choices] in settings" class="row">
        <small class="aspect">{{ format.sentence(aspect) }}</small>
        <div class="segments">
          <button v-for="kind in choices" :key="kind.action" :data-testid="testId(kind)" :aria-label="labelOf(kind)" @click="press(kind)">{{ shortLabel(kind) }}</button>
        </div>
      </div>
      <form v-for="kind in speedKinds" class="row" @submit.prevent="sendSpeed(kind)">
        <input v-model="speed" data-testid="speed" inputmode="decimal" aria-label="Speed" :placeholder="speeds" />
        <select v-model="speedUnit" aria-label="Unit of speed" data-testid="speed-unit"><option v-for="(_, unit) in format.SPEED_UNITS">{{ unit }}</option></select>
        <button :data-testid="testId(kind)">{{ labelOf(kind) }}</button>
      </form>
      <div class="row">
        <select v-model="start" class="wide" :class="{ warning: start !== 'now' }" aria-label="When the next order starts" data-testid="order-start">
          <option value="now">Start now</option>
          <option v-if="repertoire.declared" value="after">Start after the last order</option>
          <option value="at">Start at…</option>
        </select>
        <input v-if="start === 'at'" v-model="startText" aria-label="Time to start at" placeholder="06:30, or +20m" data-testid="order-at" />
      </div>
    </div>
    <p v-else-if="repertoire?.units.length" class="part muted">{{ track ? "It has no order to aim at a track." : "It takes no orders." }}</p>`,
};

export const OrderList = {
  props: { orders: Array, named: Boolean },
  setup() {
    const cancel = (order) => command("orders/cancel", { id: order.id }, `Cancelled ${order.text}`);
    function visit({ entity }) {
      const mark = board.marks.units.get(entity);
      if (!mark) return;
      state.selected = { id: entity };
      board.reveal(mark.lon, mark.lat);
    }
    const why = (order) => (order.waits && order.at > state.time ? `it starts at ${format.when(state.game.start, order.at, state.time)}` : order.reason);
    return { cancel, visit, why, board, TONES };
  },
  template: `
    <ol class="order-list">
      <li v-for="order in orders" :key="order.id" data-testid="order">
        <p>
          <button v-if="named" class="link" @click="visit(order)">{{ board.nameOf(order.entity) }}</button>
          {{ named ? order.text : format.capital(order.text) }}
          <small v-if="why(order)" :class="{ bad: order.state === 'refused' }">{{ format.capital(why(order)) }}</small>
          <small v-if="named">{{ order.id }}, {{ format.when(state.game.start, order.time, state.time) }}{{ order.author && ", by " + order.author }}</small>
        </p>
        <span class="pill" :class="TONES[order.state]">{{ order.state }}</span>
        <button v-if="order.waits && canCommand()" class="quiet" title="Cancel" aria-label="Cancel this order" data-testid="order-cancel" @click="cancel(order)"><i class="mdi-close"></i></button>
      </li>
    </ol>`,
};

export const Orders = {
  components: { OrderList },
  setup() {
    const [text, open, limit, page] = [ref(""), ref(false), ref(200), shallowRef({ orders: state.orders, total: 0 })];
    const query = () => ({ open: open.value, limit: limit.value });
    useRepeat(500, onChange("orders", async () => (page.value = await get("orders", { ...viewpoint(), ...query() })), query), () => JSON.stringify(query()));
    const matches = (order) => [board.nameOf(order.entity), order.text, order.state, order.author, order.id].join(" ").toLowerCase().includes(text.value.toLowerCase());
    return { text, open, limit, page, shown: computed(() => page.value.orders.filter(matches).toReversed()) };
  },
  template: `
    <section class="tab">
      <div class="row">
        <input v-model="text" type="search" placeholder="Filter orders" aria-label="Filter orders" />
        <button :aria-pressed="open" data-testid="orders-open" @click="open = !open">In force</button>
      </div>
      <div class="list">
        <OrderList :orders="shown" named />
        <p v-if="!shown.length" class="empty">No orders{{ text || open ? " match" : " yet" }}.</p>
        <button v-if="page.total > page.orders.length && limit < 5000" class="more" @click="limit = Math.min(5000, limit * 3)">Earlier orders</button>
      </div>
    </section>`,
};
