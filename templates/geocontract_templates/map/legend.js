/** The legend and the scale bar. */
/** @import { Layer } from "./scene" */
import { byId, make } from "./dom.js";

/** @param {Layer} layer @param {string} colour */
function swatch({ marks, role }, colour) {
  const element = make("span", { className: `swatch ${role} dimension${marks[0][0]}` });
  element.style.color = `var(--${colour})`;
  return element;
}

/** @param {Layer[]} layers @param {(layer: Layer, isShown: boolean) => void} toggle */
export function explain(layers, toggle) {
  const entries = layers
    .filter((layer) => layer.label && layer.marks.length)
    .map((layer) => {
      const box = make("input", { type: "checkbox", checked: true });
      box.onchange = () => toggle(layer, box.checked);
      const classes = layer.shades.map(({ colour, label, rows }) =>
        make(
          "li",
          {},
          swatch(layer, colour),
          label,
          make("small", {}, `(${rows.toLocaleString("en")})`),
        ),
      );
      const key = classes.length ? "" : swatch(layer, layer.colour);
      const entry = make("div", { className: classes.length ? "shaded" : "" });
      entry.append(make("label", {}, box, key, layer.label), make("small", {}, layer.about));
      if (classes.length) entry.append(make("ul", {}, ...classes));
      return entry;
    });
  byId("legend").replaceChildren(...entries);
}

/** A bar of 1, 2 or 5 times a power of ten metres. @param {number} perPixel @param {number} most */
export function showScale(perPixel, most) {
  const power = 10 ** Math.floor(Math.log10(most * perPixel));
  const metres = power * ([5, 2].find((step) => step * power <= most * perPixel) ?? 1);
  const [length, unit] = metres >= 1000 ? [metres / 1000, "km"] : [metres, "m"];
  const bar = make("i", {});
  bar.style.width = `${metres / perPixel}px`;
  byId("scale").replaceChildren(`${length.toLocaleString("en")} ${unit}`, bar);
}
