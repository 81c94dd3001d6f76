/** Finds and makes elements. Text only ever goes in as text. */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Partial<HTMLElementTagNameMap[T]>} properties
 * @param {(Node | string)[]} children @returns {NoInfer<HTMLElementTagNameMap[T]>}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Each colour of the style sheet, as the theme now has it, for a canvas. */
export function palette() {
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => {
    if (!known[name]) byId("picture").style.color = `var(--${name})`;
    known[name] ??= getComputedStyle(byId("picture")).color;
    return known[name];
  };
}
