/** Choosing what to play, and starting and stopping it. */

import { describe, names, OWN, variantOf } from "#live/choice.js";
import { curl, explain, send } from "#live/http.js";
import { byId, command, field, fill, h, prose } from "#shared/dom.js";

/**
 * @import { Call } from "#live/http.js"
 * @import { Screen } from "#live/screen.js"
 * @import { Catalogue, Choice, Offer, Status, VariantOffer } from "#live/types"
 */

const LOAD = `${location.origin}/live/load`;

export class Controls {
  /** @type {Catalogue | undefined} */
  #lab;
  /** @type {Offer[]} */
  #offers = [];
  /** @type {Status} */
  #status = { play: null, running: false, error: null };
  #scenario = /** @type {HTMLSelectElement} */ (byId("scenario"));
  #variant = "";
  #screen;

  /** @param {Screen} screen */
  constructor(screen) {
    this.#screen = screen;
    byId("controls").addEventListener("submit", async (event) => {
      event.preventDefault();
      if (await this.#call({ url: LOAD, method: "POST", body: this.#choice() })) screen.reveal();
    });
    byId("stop").addEventListener("click", () => this.#call({ url: LOAD, method: "DELETE" }));
    byId("reset").addEventListener("click", async () => {
      const reset = `${location.origin}/reset`;
      const done = await this.#call(
        { url: LOAD, method: "DELETE" },
        { url: reset, method: "POST" },
      );
      if (done) screen.showReset();
    });
    byId("fix").addEventListener("click", () => this.#switchToFix());
    this.#scenario.addEventListener("change", () => {
      screen.leaveEnded();
      this.#showOffer();
    });
    byId("amounts").addEventListener("input", () => this.#showChoice());
  }

  /** @param {Catalogue} lab */
  offer(lab) {
    this.#lab = lab;
    this.#offers = [...lab.scenarios, ownOffer(lab)];
    const selected = this.#scenario.selectedOptions[0]?.value ?? this.#offers[0].name;
    fill(
      this.#scenario,
      group("On this lab", [ownOffer(lab)]),
      group("Scenarios, each on a fresh lab", lab.scenarios),
    );
    this.#scenario.value = selected;
    field("rate").max = String(lab.max_rate);
    field("latency").max = String(lab.max_latency_ms);
    this.#showOffer(this.#variant);
    this.warn(null);
  }

  /**
   * The form follows each new load, also when another page or curl has started it.
   * @param {Status} status
   */
  showStatus(status) {
    const isNew = status.play?.ends_at_s !== this.#status.play?.ends_at_s;
    this.#status = status;
    if (status.play && isNew) this.#choose(status.play.choice);
    this.#showButtons();
    if (status.error) this.warn(status.error);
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

  /** The variant that is on the screen, or else the one that Start would play. */
  variant() {
    return variantOf(this.#lab, this.#screen.choice ?? this.#choice());
  }

  #switchToFix() {
    const { choice } = this.#screen;
    if (!choice) return;
    this.#choose(choice, this.variant()?.fix);
    byId("start").click();
    // This button is about to go, and the keyboard focus should not go with it.
    byId("start").focus({ preventScroll: true });
  }

  /** @returns {Choice} */
  #choice() {
    const [scenario, variant] = [this.#scenario.value, this.#variant];
    if (scenario !== OWN) return { scenario, variant };
    const [rate, latency_ms] = ["rate", "latency"].map((id) => field(id).valueAsNumber);
    return { style: variant, rate, latency_ms };
  }

  /**
   * @param {Choice} choice
   * @param {string | null} [instead] another variant of it
   */
  #choose(choice, instead) {
    if ("style" in choice) {
      field("rate").valueAsNumber = choice.rate;
      field("latency").valueAsNumber = choice.latency_ms;
    }
    const [scenario, variant] = names(choice);
    this.#scenario.value = scenario;
    this.#showOffer(instead ?? variant);
  }

  /** @param {string} [wanted] */
  #showOffer(wanted) {
    const offer = this.#offers.find(({ name }) => name === this.#scenario.value) ?? this.#offers[0];
    const { name, title, lesson, variants } = offer;
    const hadFocus = byId("variants").contains(document.activeElement);
    this.#variant = (variants.find((one) => one.name === wanted) ?? variants[0]).name;
    fill(byId("chosen"), name && h("code", name), name && " ", title);
    fill(
      byId("variants"),
      variants.map((variant) => this.#segment(variant)),
    );
    if (hadFocus) {
      const radios = [...byId("variants").querySelectorAll("input")];
      radios.find((radio) => radio.checked)?.focus({ preventScroll: true });
    }
    fill(byId("lesson"), prose(lesson));
    byId("amounts").hidden = name !== OWN;
    byId("amounts").toggleAttribute("disabled", name !== OWN);
    this.#showChoice();
  }

  /** @param {VariantOffer} variant */
  #segment({ name }) {
    const radio = document.createElement("input");
    Object.assign(radio, { type: "radio", name: "variant", checked: name === this.#variant });
    // Not "change", which the variant that is already checked would never send.
    radio.addEventListener("click", () => {
      this.#variant = name;
      this.#showChoice();
      if (this.#screen.choice) byId("start").click();
    });
    return h("label", radio, name);
  }

  #showChoice() {
    this.#showButtons();
    this.#showCurl([{ url: LOAD, method: "POST", body: this.#choice() }]);
  }

  #showButtons() {
    const { play, running } = this.#status;
    const isPlaying = running && play && describe(play.choice) === describe(this.#choice());
    byId("start").toggleAttribute("disabled", false);
    byId("stop").toggleAttribute("disabled", !running);
    byId("reset").toggleAttribute("disabled", false);
    byId("start").classList.toggle("primary", !isPlaying);
    fill(byId("start"), isPlaying ? "Restart" : "Start");

    const other = running && !isPlaying && play?.choice;
    byId("controls").classList.toggle("pending", Boolean(other));
    const note = other ? `Not started yet: ${describe(other)} is still playing.` : "";
    fill(byId("pending"), prose(note));
    byId("pending").hidden = !other;
    const isTheirScenario = play && names(play.choice)[0] === this.#scenario.value;
    document.body.classList.toggle("has-figures", Boolean(running || isTheirScenario));
  }

  /** @param {Call[]} calls */
  #showCurl(calls) {
    const line = calls.map((call) => curl(call, this.#lab?.needs_token)).join("; ");
    fill(byId("curl"), command(line));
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
  return {
    name: OWN,
    title: "Own load: choose a handler and a rate",
    lesson:
      "Requests for an order are sent at this rate, answered or not, with ten health checks a " +
      "second. Each style is another way to wait for the same query. Clients give up after 2 s.",
    variants: styles.toSorted((a, b) => Number(!a.fix) - Number(!b.fix)),
  };
}

/**
 * @param {string} label
 * @param {Offer[]} offers
 */
function group(label, offers) {
  const option = (/** @type {Offer} */ { name, title }) =>
    new Option(name ? `${name}: ${title}` : title, name);
  return Object.assign(h("optgroup", offers.map(option)), { label });
}
