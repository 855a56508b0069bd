// The game as a whole: the scores, checkpoints and the end.

import { get } from "../api.js";
import { elapsed } from "../format.js";
import { command, notify, state } from "../state.js";
import { computed } from "../vue.js";

const MAX_SCORES = 200;

/** The game is saved as it ends, unless a federate is away. Its record is whole either way. */
function whatEndingCosts({ federates, last_checkpoint: savedAt, sim_time: now }) {
  const away = federates.filter((each) => !each.observer && ["lost", "failed"].includes(each.state)).map((each) => each.name);
  if (!away.length) return "";
  return `\n\nNo checkpoint can be taken without ${away.join(", ")}. Nothing is lost, but on resuming, the simulators will first do the last ${elapsed(now - (savedAt ?? 0))} again.`;
}

export const Scores = {
  setup: () => ({
    scores: computed(() => Object.entries(state.status?.scores ?? {}).toSorted(([a], [b]) => a.localeCompare(b)).slice(0, MAX_SCORES)),
    totals: computed(() => Object.entries(state.status?.losses ?? {}).map((each) => each.join(" ")).join(", ")),
  }),
  template: `
    <p v-if="totals" data-testid="total-losses">Units lost in all: <b>{{ totals }}</b></p>
    <ul class="scores" data-testid="scores">
      <li v-for="[name, score] in scores">
        <small>{{ format.words(name) }}</small> <b>{{ format.plain(score) }}</b>
      </li>
    </ul>`,
};

export const Game = {
  components: { Scores },
  setup() {
    const stop = () => confirm(`Stop the game for everyone? \`warclock resume\` can go on with it, so players are shown no scores.${whatEndingCosts(state.status)}`) && command("stop");
    async function checkpoint() {
      const taken = await command("checkpoint");
      if (!taken) return;
      const without = taken.not_saved.length ? `, without ${taken.not_saved.join(", ")}, which cannot be saved` : "";
      notify(`Checkpoint taken at T+${elapsed(taken.sim_time)}${without}.`, without ? "warning" : "good");
    }
    async function save() {
      try {
        const { text, remarks } = await get("scenario");
        const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
        Object.assign(document.createElement("a"), { href, download: `${state.game.name} ${elapsed(state.time).replaceAll(":", "")}.yaml` }).click();
        notify(["The scenario is among your downloads.", ...remarks].join(" "), remarks.length ? "warning" : "good");
      } catch (error) {
        notify(error.message, "bad");
      }
    }
    return { stop, checkpoint, save };
  },
  template: `
    <section class="tab form">
      <h2>The game</h2>
      <fieldset class="row" :disabled="!canCommand()">
        <button data-testid="checkpoint" @click="checkpoint">Take a checkpoint</button>
        <button class="danger" data-testid="stop" @click="stop">Stop the game</button>
      </fieldset>
      <button :disabled="!canCommand()" data-testid="save-scenario" @click="save">Save as a new scenario</button>
      <Scores />
    </section>`,
};
