/** What can be played: a scenario's variant, or a style of the user's own load. */

/** @import { Catalogue, Choice } from "#live/types" */

/** In place of a scenario's name, for the user's own load. */
export const OWN = "";

/**
 * The entry of the menu and the variant that stand for a choice.
 * @param {Choice} choice
 */
export function names(choice) {
  return "style" in choice ? [OWN, choice.style] : [choice.scenario, choice.variant];
}

/**
 * What the lab says of a choice's variant.
 * @param {Catalogue | undefined} lab
 * @param {Choice | undefined} choice
 */
export function variantOf(lab, choice) {
  if (!lab || !choice) return undefined;
  const [scenario, variant] = names(choice);
  const offer = lab.scenarios.find(({ name }) => name === scenario);
  return (offer?.variants ?? lab.styles).find(({ name }) => name === variant);
}

/**
 * In words, which differ for any two choices.
 * @param {Choice} choice
 */
export function describe(choice) {
  return "style" in choice
    ? `\`${choice.style}\` at ${choice.rate} requests a second and ${choice.latency_ms} ms`
    : `\`${choice.variant}\` of \`${choice.scenario}\``;
}
