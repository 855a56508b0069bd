// Each side's and seat's link, and who is present.

import { get } from "../api.js";
import { command, notify, state, useRepeat } from "../state.js";
import { shallowRef } from "../vue.js";

function role({ seat, side, commands }) {
  if (!Object.hasOwn(state.game.seats, seat)) return `all of ${side}`;
  return state.game.seats[seat].watches ? `watches ${side}` : `${side}: ${commands.join(", ") || "all"}`;
}

async function copy({ seat, link }, event) {
  event.target.closest("li").querySelector("input").select();
  // Browsers offer the clipboard only on loopback and over TLS.
  if (!navigator.clipboard) return notify("Press Ctrl+C to copy the link.");
  await navigator.clipboard.writeText(link);
  notify(`Copied the link for ${seat}.`);
}

export const Seats = {
  setup() {
    const seats = shallowRef([]);
    const pull = async () => (seats.value = (await get("links")).seats.map((each) => ({ ...each, link: new URL(each.link, location).href })));
    useRepeat(2000, pull);
    async function revoke({ seat }) {
      if (!confirm(`Revoke the link of ${seat}? Whoever has it is shut out at once, and the seat gets a new one.`)) return;
      const reply = await command("links/revoke", { seat });
      if (!reply) return;
      notify(reply.warning ?? `${seat} has a new link.`, reply.warning ? "warning" : "good");
      await pull();
    }
    return { seats, role, copy, revoke };
  },
  template: `
    <section class="tab form">
      <p>Whoever has a link sees that side's picture, and commands what the seat does.</p>
      <ul class="links">
        <li v-for="each in seats" :key="each.seat" :data-testid="'seat-' + each.seat">
          <div class="row">
            <a :href="each.link" target="_blank" rel="noreferrer" :data-testid="'link-' + each.seat">{{ each.seat }}</a>
            <small class="wide">{{ role(each) }}</small>
            <span class="pill" :class="each.present ? 'good' : 'muted'">{{ each.present ? "present" : "away" }}</span>
          </div>
          <div class="row">
            <input readonly :value="each.link" :aria-label="'Link for ' + each.seat" />
            <button @click="copy(each, $event)">Copy</button>
            <button class="danger" :disabled="!canCommand()" data-testid="revoke" @click="revoke(each)">Revoke</button>
          </div>
        </li>
      </ul>
    </section>`,
};
