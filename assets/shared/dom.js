/** Building elements. A string always becomes text, so nothing that a user wrote turns into markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} selector a tag and its classes, such as "p.note"
 * @param {(Child | Child[])[]} children
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children, leaving out those that are absent.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().flatMap((child) => child || []));
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export function field(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Plain text in which `backticks` set code apart.
 * @param {string} text
 */
export function prose(text) {
  const keepUnits = (/** @type {string} */ words) => words.replace(/(\d) (m?s)\b/g, "$1\u00a0$2");
  const parts = text.split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 ? h("code", part) : keepUnits(part)));
}

/**
 * @param {string} selector
 * @param {string} label
 * @param {() => void} onPress
 */
export function button(selector, label, onPress) {
  const element = h(selector, label);
  element.setAttribute("type", "button");
  element.addEventListener("click", onPress);
  return element;
}

/**
 * A shell command, with a button that copies it.
 * @param {string} text
 */
export function command(text) {
  const code = h("code", text);
  const copy = button("button.copy", "Copy", async () => {
    getSelection()?.selectAllChildren(code);
    // Without a clipboard, as on plain HTTP to another machine, the selection has to do.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
    setTimeout(() => fill(copy, "Copy"), 1500);
  });
  return h("div.command", code, copy);
}

/**
 * What a colour of the theme is right now, for a canvas.
 * @param {string} name
 */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Leaves alone what has not changed, so that it can be selected and is not read out again.
 * @param {string} id
 * @param {HTMLElement[]} content
 */
export function update(id, content) {
  const { children } = byId(id);
  const same = (/** @type {Node} */ node, /** @type {number} */ n) => node.isEqualNode(children[n]);
  if (content.length !== children.length || !content.every(same)) fill(byId(id), content);
}
