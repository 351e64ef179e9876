/** Choosing what to play, and starting and stopping it. */

import { curl, explain, send } from "#live/http.js";
import { byId, command, field, fill, h, prose } from "#shared/dom.js";

/**
 * @import { Call } from "#live/http.js"
 * @import { Catalogue, Choice, Offer, Status, VariantOffer } from "#live/types"
 */

const LOAD = `${location.origin}/live/load`;
/** The value of the list's entry that is no scenario. */
const OWN = "";

export class Controls {
  /** @type {Catalogue | undefined} */
  #lab;
  /** @type {Offer[]} */
  #offers = [];
  /** @type {Status} */
  #status = { play: null, running: false, error: null };
  #scenario = /** @type {HTMLSelectElement} */ (byId("scenario"));
  #variant = "";

  /** @param {() => void} onReset */
  constructor(onReset) {
    byId("controls").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#call({ url: LOAD, method: "POST", body: this.#choice() });
    });
    byId("stop").addEventListener("click", () => this.#call({ url: LOAD, method: "DELETE" }));
    byId("reset").addEventListener("click", async () => {
      const reset = `${location.origin}/reset`;
      const done = await this.#call(
        { url: LOAD, method: "DELETE" },
        { url: reset, method: "POST" },
      );
      if (done) onReset();
    });
    this.#scenario.addEventListener("change", () => this.#showOffer());
    byId("amounts").addEventListener("input", () => this.#showChoice());
  }

  /** @param {Catalogue} lab */
  offer(lab) {
    this.#lab = lab;
    const playable = lab.scenarios.filter(({ variants }) => variants.some((one) => !one.obstacle));
    const others = lab.scenarios.filter((offer) => !playable.includes(offer));
    this.#offers = [...playable, ownOffer(lab), ...others];
    const selected = this.#scenario.selectedOptions[0]?.value ?? this.#offers[0].name;
    fill(
      this.#scenario,
      group("Scenarios", playable),
      group("Your own load", [ownOffer(lab)]),
      group("Scenarios that cannot run on this server", others),
    );
    this.#scenario.value = selected;
    field("rate").max = String(lab.max_rate);
    field("latency").max = String(lab.max_latency_ms);
    this.#showOffer(this.#variant);
  }

  /**
   * The form follows the load, also when another page or curl has started it.
   * @param {Status} status
   */
  showStatus(status) {
    this.#status = status;
    const choice = status.running ? status.play?.choice : undefined;
    if (choice && "style" in choice) {
      field("rate").valueAsNumber = choice.rate;
      field("latency").valueAsNumber = choice.latency_ms;
    }
    if (choice) {
      const [scenario, variant] = names(choice);
      if (scenario !== this.#scenario.value || variant !== this.#variant) {
        this.#scenario.value = scenario;
        this.#showOffer(variant);
      }
    }
    this.#enable();
    if (status.error) this.warn(status.error);
  }

  /** @param {number} now */
  showTime(now) {
    const { play, running } = this.#status;
    const left = play && running && Math.ceil(play.ends_at_s - now);
    fill(byId("time-left"), typeof left === "number" && left > 0 && `${left} s left`);
  }

  /** @param {string | null | undefined} warning */
  warn(warning) {
    byId("trouble").hidden = !warning;
    fill(byId("trouble"), prose(warning ?? ""));
  }

  showOffline() {
    const token = this.#lab?.needs_token ? " If it has a new token, open the URL it printed." : "";
    this.warn(`The lab does not answer. This page will reconnect when it does.${token}`);
    for (const id of ["start", "stop", "reset"]) byId(id).toggleAttribute("disabled", true);
  }

  /** The handler that is under the page's load, or else the one that Start would put there. */
  handler() {
    const { play, running } = this.#status;
    const [scenario, variant] = names(play && running ? play.choice : this.#choice());
    const offer = this.#offers.find(({ name }) => name === scenario);
    return { source: offer?.variants.find(({ name }) => name === variant)?.source, running };
  }

  /** A scenario's last variant is a fix. Gives its name, unless it is the one playing. */
  fix() {
    if (!this.#status.play) return undefined;
    const [scenario, variant] = names(this.#status.play.choice);
    const best = this.#offer().variants.at(-1);
    const applies = scenario === this.#scenario.value && best?.name !== variant && !best?.obstacle;
    return applies ? best?.name : undefined;
  }

  /** @param {string} variant */
  switchTo(variant) {
    this.#showOffer(variant);
    byId("start").click();
  }

  #offer() {
    return this.#offers.find((offer) => offer.name === this.#scenario.value) ?? this.#offers[0];
  }

  #obstacle() {
    return this.#offer().variants.find(({ name }) => name === this.#variant)?.obstacle;
  }

  /** @returns {Choice} */
  #choice() {
    const [scenario, variant] = [this.#scenario.value, this.#variant];
    if (scenario !== OWN) return { scenario, variant };
    const [rate, latency_ms] = ["rate", "latency"].map((id) => field(id).valueAsNumber);
    return { style: variant, rate, latency_ms };
  }

  /** @param {string} [wanted] */
  #showOffer(wanted) {
    const { name, lesson, variants } = this.#offer();
    const hadFocus = byId("variants").contains(document.activeElement);
    const first = variants.find((one) => !one.obstacle) ?? variants[0];
    this.#variant = (variants.find((one) => one.name === wanted) ?? first).name;
    fill(
      byId("variants"),
      variants.map((variant) => this.#segment(variant)),
    );
    if (hadFocus)
      [...byId("variants").querySelectorAll("input")].find((radio) => radio.checked)?.focus();
    fill(byId("lesson"), prose(lesson));
    byId("amounts").hidden = name !== OWN;
    byId("amounts").toggleAttribute("disabled", name !== OWN);
    this.#showChoice();
  }

  /** @param {VariantOffer} variant */
  #segment({ name, obstacle }) {
    const radio = document.createElement("input");
    Object.assign(radio, { type: "radio", name: "variant", checked: name === this.#variant });
    radio.addEventListener("change", () => {
      this.#variant = name;
      this.#showChoice();
      if (this.#status.running) byId("start").click();
    });
    return h(obstacle ? "label.unavailable" : "label", radio, name);
  }

  #showChoice() {
    this.#enable();
    this.warn(this.#obstacle());
    this.#showCurl(this.#obstacle() ? [] : [{ url: LOAD, method: "POST", body: this.#choice() }]);
  }

  #enable() {
    byId("start").toggleAttribute("disabled", Boolean(this.#obstacle()));
    byId("stop").toggleAttribute("disabled", !this.#status.running);
    byId("reset").toggleAttribute("disabled", false);
    byId("start").classList.toggle("primary", !this.#status.running);
    fill(byId("start"), this.#status.running ? "Restart" : "Start");
  }

  /** @param {Call[]} calls */
  #showCurl(calls) {
    const line = calls.map((call) => curl(call, this.#lab?.needs_token)).join("; ");
    fill(byId("curl"), line && command(line));
  }

  /** @param {Call[]} calls */
  async #call(...calls) {
    this.#showCurl(calls);
    this.warn(null);
    try {
      for (const call of calls) await send(call);
      return true;
    } catch (error) {
      this.warn(explain(error));
      return false;
    }
  }
}

/**
 * @param {Catalogue} lab
 * @returns {Offer}
 */
function ownOffer({ styles }) {
  const fixLast = styles.toSorted(
    (a, b) => Number(a.name === "async") - Number(b.name === "async"),
  );
  return {
    name: OWN,
    title: "Choose a handler and a rate",
    lesson:
      "Requests for an order are sent at this rate, answered or not, with ten health checks a " +
      "second. Each style is another way to wait for the same query. Clients give up after 2 s.",
    variants: fixLast,
  };
}

/**
 * @param {string} label
 * @param {Offer[]} offers
 */
function group(label, offers) {
  const options = offers.map(({ title, name }) => new Option(title, name));
  return offers.length > 0 && Object.assign(h("optgroup", options), { label });
}

/**
 * The entry of the list and the variant that stand for a choice.
 * @param {Choice} choice
 */
function names(choice) {
  return "style" in choice ? [OWN, choice.style] : [choice.scenario, choice.variant];
}
