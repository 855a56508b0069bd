// Giving an order: asking for what it needs, sending it, and telling the viewer what became of it.

import { capital, count, sentence } from "./format.js";
import { board } from "./map/board.js";
import { ask, command, notify, state } from "./state.js";
import { reactive, watch } from "./vue.js";

const DOUBLE_CLICK_MS = 500;

const justSent = new Set();
const unanswered = new Map(); // this page's own orders, by id, with their labels
const formation = reactive({ kept: false });

export const labelOf = (kind) => kind.label ?? sentence(kind.action);

function tellOfOne({ entity, state: outcome, reason }, label) {
  const subject = `${board.nameOf(entity)}, ${label}`;
  if (outcome === "refused") notify(`${subject}: refused. ${capital(reason)}`, "bad");
  else if (outcome !== "pending") notify(`${subject}: ${outcome}`);
  else notify(`${subject}: ${reason || "sent, and not yet answered"}`, "normal");
}

function tell(answers, label) {
  for (const { id, state: outcome } of answers) if (outcome === "pending") unanswered.set(id, label);
  if (answers.length === 1) return tellOfOne(answers[0], label);
  const [refused, pending] = ["refused", "pending"].map((outcome) => answers.filter((each) => each.state === outcome));
  const accepted = answers.length - refused.length - pending.length;
  const parts = [accepted && `${accepted} accepted`, pending.length && `${pending.length} pending`, refused.length && `${refused.length} refused`];
  const why = refused.length ? ` ${board.nameOf(refused[0].entity)}: ${refused[0].reason}` : "";
  notify(`${label}, for ${count(answers.length, "unit")}: ${parts.filter(Boolean).join(", ")}.${why}`, refused.length ? "bad" : pending.length ? "normal" : "good");
}

watch(() => state.orders, (orders) => {
  for (const order of orders.filter((each) => unanswered.has(each.id) && each.state !== "pending")) {
    if (order.state === "refused") tellOfOne(order, unanswered.get(order.id));
    unanswered.delete(order.id);
  }
});

watch(() => state.run, () => unanswered.clear());

// An order is for those who were selected when it was begun, so it does not outlive their selection.
watch(() => state.selected, () => {
  if (!state.asking?.isForSelection) return;
  notify(`${state.asking.purpose} is cancelled, since the selection changed.`, "normal");
  state.asking.answer(null);
});

/** Send an order to some units, first asking for what it needs. Return whether it was sent. */
export async function giveOrder(order, label, { asks = "nothing", ids = [order.entity], points, isForSelection } = {}) {
  let given = {};
  if (!["nothing", "speed"].includes(asks)) {
    const who = ids.length > 1 ? count(ids.length, "unit") : board.nameOf(ids[0]);
    const moves = ids.length > 1 && ["path", "area"].includes(asks);
    const [fewest, most] = points ?? [];
    const more = { prompt: asks === "friend" ? "Pick a friendly unit on the map." : null, ids, fewest, most, isForSelection, formation: moves && formation, takesTracks: ["point", "target"].includes(asks) && order.action !== "land" };
    const answer = await ask(asks === "friend" ? "target" : asks, `${who}: ${label}`, more);
    if (answer === null) return false;
    given = asks === "text" ? { details: { ...order.details, text: answer.text } } : { points: [], ...answer, formation: moves && formation.kept };
  }
  const body = { ...order, ...given, entity: null, entities: ids };
  // A double click gives one order. Its second half may find the start already set back to now.
  const key = JSON.stringify({ ...body, at: undefined, after: undefined });
  if (justSent.has(key)) return false;
  justSent.add(key);
  setTimeout(() => justSent.delete(key), DOUBLE_CLICK_MS);
  const reply = await command("orders", body);
  if (reply) tell(reply.orders, label);
  return Boolean(reply);
}
