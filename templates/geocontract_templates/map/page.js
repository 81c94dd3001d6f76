/** Shows a scene, which is either in the page or fetched through the host. */
/** @import { Layer, Mark, Point, Row, Scene } from "./scene" */
import { byId, make, palette } from "./dom.js";
import { connect, refOfDrawing, tellModel } from "./host.js";
import { label } from "./labels.js";
import { explain, showScale } from "./legend.js";
import { cleared, markAt, marksOf, paint, span, stacked, trace } from "./picture.js";
import { Sketch } from "./sketch.js";
import { shown, tabulate } from "./table.js";
import { listen, meet, Viewport } from "./viewport.js";

/** A picture of more marks is stretched during a gesture, and painted after it. */
const MOST_LIVE = 1500;
const embedded = JSON.parse(byId("scene").textContent);
let repaint = () => {};

/** @param {string} said To the person. @param {string} told To the model. */
async function tell(said, told) {
  byId("status").textContent = said;
  try {
    if (!embedded) await tellModel(told);
  } catch {
    byId("status").textContent = `${said} This chat cannot pass that on, so quote it yourself.`;
  }
}

/** @param {Mark | undefined} mark @param {Point | null} at */
function showTip(mark, at) {
  const [tip, { clientWidth, clientHeight }] = [byId("tip"), byId("map")];
  tip.hidden = !(mark?.row && at);
  if (!mark?.row || !at) return;
  const [name, ...cells] = shown(mark.layer, mark.row);
  const pairs = cells.slice(0, 10).flatMap((cell, index) => [mark.layer.headings[index + 1], cell]);
  tip.replaceChildren(make("b", {}, name), ...pairs.map((text) => make("span", {}, text)));
  /** @param {number} start @param {number} size @param {number} room */
  const beside = (start, size, room) =>
    `${Math.max(0, start + 14 + size < room ? start + 14 : start - 14 - size)}px`;
  tip.style.left = beside(at[0], tip.offsetWidth, clientWidth);
  tip.style.top = beside(at[1], tip.offsetHeight, clientHeight);
}

/** @param {Scene} scene */
function show(scene) {
  const { frame, layers } = scene;
  const tables = layers.filter((layer) => layer.rows.length);
  const marks = new Map(layers.map((layer) => [layer, marksOf(layer)]));
  const [stack, hidden] = [stacked([...marks.values()].flat()), new Set()];
  const view = new Viewport(byId("map"), frame ?? [0, 0, 1, 1], moved);
  const sketch = new Sketch(view, drawn);
  let [colour, painted, timer] = [palette(), { x: 0, y: 0, scale: 1, count: 0 }, 0];
  /** @type {{pointed?: Mark, chosen?: Mark, pointer: Point | null}} */
  const state = { pointer: null };

  function overlay() {
    const pen = cleared(byId("overlay"), view);
    for (const mark of [state.chosen, state.pointed]) {
      const width = (mark === state.chosen ? 2.5 : 1.5) + (mark?.dimension === 1 ? 1.5 : 0);
      if (mark) trace(pen, view, mark, { stroke: colour("ground"), width: width + 2.5, radius: 8 });
      if (mark) trace(pen, view, mark, { stroke: colour("ink"), width, radius: 8 });
    }
    sketch.trace(pen, state.pointer, colour("ink"));
  }

  repaint = () => {
    const [pen, box] = [cleared(byId("picture"), view), view.box];
    const inView = (/** @type {Mark} */ mark) => meet(mark.box, box);
    const on = [...marks].filter(([layer]) => !hidden.has(layer));
    const seen = new Map(on.map(([layer, all]) => [layer, all.filter(inView)]));
    colour = palette();
    paint(pen, view, seen, colour);
    label(pen, view, seen, colour);
    overlay();
    byId("picture").style.transform = "";
    painted = { x: view.x, y: view.y, scale: view.scale, count: [...seen.values()].flat().length };
  };

  function moved() {
    const stretch = view.scale / painted.scale;
    const [x, y] = [view.x - painted.x * stretch, view.y - painted.y * stretch];
    byId("picture").style.transform = `translate(${x}px, ${y}px) scale(${stretch})`;
    if (scene.centre) showScale(scene.step_m / view.scale, view.width / 5);
    point(null);
    clearTimeout(timer);
    timer = setTimeout(repaint, painted.count < MOST_LIVE ? 0 : 150);
  }

  /** @param {Point | null} at */
  function point(at) {
    const offered = at && !sketch.kind ? stack.filter((mark) => !hidden.has(mark.layer)) : [];
    [state.pointer, state.pointed] = [at, at ? markAt(offered, view, at) : undefined];
    showTip(state.pointed, at);
    overlay();
  }

  /** @param {Layer} layer @param {Row} [row] */
  const markOf = (layer, row) => marks.get(layer)?.[row?.mark ?? -1];

  /** Without a row, nothing is chosen any more. @param {Layer} [layer] @param {Row} [row] */
  function choose(layer = tables[0], row) {
    [state.chosen, sketch.points] = [markOf(layer, row), []];
    turnTo?.(layer, row);
    overlay();
    if (!row) return tell("", "Nothing is selected on the map.");
    const named = row.name ? `${row.ref}, named ${JSON.stringify(row.name)}` : row.ref;
    const said = row.name ? `${row.name} (${row.ref})` : row.ref;
    return tell(`Selected: ${said}.`, `The user selected this on the map: ${named}.`);
  }

  /** @param {string} kind @param {Point[]} points */
  async function drawn(kind, points) {
    try {
      const ref = await refOfDrawing(kind, points, scene);
      // Something else may have been chosen meanwhile.
      if (sketch.points !== points) return;
      await tell(
        `Drawn: a ${kind} (${ref}).`,
        `The user drew a ${kind} on the map. Its ref is ${ref}.`,
      );
    } catch (error) {
      byId("status").textContent =
        `The ${kind} was not kept. ${/** @type {Error} */ (error).message}`;
      sketch.points = [];
      overlay();
    }
  }

  const turnTo = !tables.length
    ? null
    : tabulate(tables, {
        point(layer, row) {
          state.pointed = markOf(layer, row);
          overlay();
        },
        choose(layer, row) {
          const mark = markOf(layer, row);
          const isTiny = mark?.dimension && span(mark, view) < 8;
          if (mark && (isTiny || !meet([...mark.anchor, ...mark.anchor], view.box))) {
            view.fit(mark.box, isTiny ? (view.scale * 40) / span(mark, view) : view.scale);
          }
          choose(layer, row);
        },
      });
  listen(byId("map"), view, {
    point,
    dragsBox: () => sketch.kind === "box",
    click(at) {
      point(at);
      if (sketch.kind) sketch.add(at);
      else if (state.pointed || state.chosen) choose(state.pointed?.layer, state.pointed?.row);
      overlay();
    },
  });
  explain(layers, (layer, isShown) => {
    hidden[isShown ? "delete" : "add"](layer);
    repaint();
  });
  /** @param {string} kind */
  const startAfresh = (kind) => {
    choose();
    sketch.arm(kind);
  };
  for (const button of byId("tools").querySelectorAll("button")) {
    button.onclick = () => {
      startAfresh(button.value === sketch.kind ? "" : button.value);
      byId("map").focus();
    };
  }
  addEventListener("keydown", ({ key }) => key === "Escape" && startAfresh(""));
  byId("in").onclick = () => view.zoom(2);
  byId("out").onclick = () => view.zoom(0.5);
  byId("fit").onclick = () => view.fit();

  document.title = byId("title").textContent = scene.title;
  byId("notes").textContent = scene.notes.join(" ");
  byId("message").textContent = tables.length
    ? ""
    : "Nothing matches, so there are no features to show.";
  if (frame) byId("map").style.aspectRatio = `${(frame[2] - frame[0]) / (frame[3] - frame[1])}`;
  const shows = { main: true, map: frame, bar: frame, rows: tables.length, tools: !embedded };
  for (const [id, isShown] of Object.entries(shows)) byId(id).hidden = !isShown;
  view.measure();
}

matchMedia("(prefers-color-scheme: dark)").onchange = () => repaint();
// Paper is light. What is painted while printing stays a drawing, and is not turned to pixels.
for (const [event, scheme] of Object.entries({ beforeprint: "light", afterprint: "" })) {
  addEventListener(event, () => {
    document.body.style.colorScheme = scheme;
    repaint();
  });
}
if (embedded) show(embedded);
else {
  connect(
    (coming) =>
      coming.then(show).catch((error) => {
        byId("message").textContent = `The map cannot be shown. ${error.message}`;
      }),
    () => repaint(),
  );
}
