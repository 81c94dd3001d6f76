/** The rows behind the map, a page at a time. */
/** @import { Cell, Layer, Row } from "./scene" */
import { byId, make } from "./dom.js";

const PAGE = 50;
const collator = new Intl.Collator("en", { numeric: true });
const tiny = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

/** One count of decimals for a column, enough to tell its numbers apart. @param {Cell[]} cells */
function writer(cells) {
  const numbers = cells.filter((cell) => typeof cell === "number");
  const sizes = numbers
    .map(Math.abs)
    .filter(Boolean)
    .sort((one, other) => one - other);
  const spread = Math.max(...numbers) - Math.min(...numbers) || Infinity;
  const needed = 2 - Math.floor(Math.log10(Math.min(sizes[sizes.length >> 1], spread)));
  let digits = 0;
  const isExact = (/** @type {number} */ size) => Number(size.toFixed(digits)) === size;
  while (digits < Math.min(needed, 12) && !sizes.every(isExact)) digits++;
  const { format } = new Intl.NumberFormat("en", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    // A year takes no comma.
    useGrouping: !sizes.every((size) => Number.isInteger(size) && size > 1500 && size < 2200),
  });
  return (/** @type {Cell} */ cell) => {
    if (typeof cell !== "number") return cell ?? "–";
    return cell && Math.abs(cell) < 10 ** -digits ? tiny.format(cell) : format(cell);
  };
}

/** @type {Map<Layer, ((cell: Cell) => string)[]>} */
const writers = new Map();

/** The cells of a row, as text. @param {Layer} layer @param {Row} row */
export function shown(layer, row) {
  const { headings, rows } = layer;
  const own = writers.get(layer) ?? headings.map((_, at) => writer(rows.map((r) => r.cells[at])));
  writers.set(layer, own);
  return row.cells.map((cell, at) => own[at](cell));
}

/**
 * Returns a function that turns to a row.
 * @param {Layer[]} layers
 * @param {{point(layer: Layer, row?: Row): void, choose(layer: Layer, row: Row): void}} map
 */
export function tabulate(layers, map) {
  const choice = /** @type {HTMLSelectElement} */ (byId("tables"));
  let [layer, rows, first, column, sign] = [layers[0], layers[0].rows, 0, -1, 1];
  /** @type {Row | undefined} */
  let current;

  /** @param {number} by */
  function sort(by) {
    [column, sign, first] = [by, by === column ? -sign : 1, 0];
    rows = layer.rows.toSorted(({ cells: { [by]: one } }, { cells: { [by]: other } }) => {
      if (one === null || other === null) return Number(one === null) - Number(other === null);
      const areNumbers = typeof one === "number" && typeof other === "number";
      return sign * (areNumbers ? one - other : collator.compare(`${one}`, `${other}`));
    });
    render();
    byId("table").querySelectorAll("button")[by].focus();
  }

  function render() {
    const page = rows.slice(first, first + PAGE);
    const classes = layer.headings.map((_, at) =>
      page.some(({ cells }) => typeof cells[at] === "number") ? "number" : "",
    );
    const headings = layer.headings.map((heading, at) => {
      const ariaSort = at !== column ? null : sign > 0 ? "ascending" : "descending";
      const button = make("button", { onclick: () => sort(at) }, heading);
      return make("th", { scope: "col", className: classes[at], ariaSort }, button);
    });
    const lines = page.map((row) => {
      const cells = shown(layer, row).map((text, at) => {
        const content = at ? text : make("button", {}, text);
        return make("td", { className: classes[at], title: `${row.cells[at] ?? ""}` }, content);
      });
      const line = make("tr", { ariaCurrent: `${row === current}` }, ...cells);
      line.onclick = () => map.choose(layer, row);
      line.onpointerenter = () => map.point(layer, row);
      line.onpointerleave = () => map.point(layer);
      return line;
    });
    const head = make("thead", {}, make("tr", {}, ...headings));
    byId("table").replaceChildren(head, make("tbody", {}, ...lines));
    const total = rows.length.toLocaleString("en");
    byId("range").textContent = `Rows ${first + 1} to ${first + page.length} of ${total}`;
    byId("range").hidden = byId("pages").hidden = rows.length <= PAGE;
    byId("previous").toggleAttribute("disabled", !first);
    byId("next").toggleAttribute("disabled", first + PAGE >= rows.length);
  }

  /** @param {Layer} to @param {number} start */
  function turn(to, start) {
    if (to !== layer) [layer, rows, column] = [to, to.rows, -1];
    [choice.selectedIndex, first, byId("scroller").scrollTop] = [layers.indexOf(to), start, 0];
    render();
  }

  choice.replaceChildren(...layers.map(({ label }) => make("option", {}, label)));
  choice.hidden = layers.length === 1;
  choice.onchange = () => turn(layers[choice.selectedIndex], 0);
  byId("previous").onclick = () => turn(layer, first - PAGE);
  byId("next").onclick = () => turn(layer, first + PAGE);
  render();

  return (/** @type {Layer} */ of, /** @type {Row | undefined} */ row) => {
    current = row;
    const at = row ? (of === layer ? rows : of.rows).indexOf(row) : -1;
    const isElsewhere = row && (of !== layer || at < first || at >= first + PAGE);
    if (isElsewhere) turn(of, at - (at % PAGE));
    byId("table")
      .querySelectorAll("tbody tr")
      .forEach((line, index) => {
        line.ariaCurrent = `${first + index === at}`;
        if (first + index !== at) return;
        // `scrollIntoView` would move the chat too.
        const [own, window] = [line, byId("scroller")].map((each) => each.getBoundingClientRect());
        const isHidden = own.top < window.top + own.height || own.bottom > window.bottom;
        if (isHidden) byId("scroller").scrollTop += own.top - window.top - window.height / 2;
      });
  };
}
