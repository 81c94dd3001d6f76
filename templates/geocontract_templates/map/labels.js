/** Writes names on the map, so that none covers another. Earlier rows get the first choice. */
/** @import { Box, Layer, Mark, Point } from "./scene" */
/** @import { Viewport } from "./viewport.js" */
import { holds, span } from "./picture.js";
import { meet } from "./viewport.js";

const LINE = 13;
/** So few are all named. Of more, only the first of a ranking are, and areas that have room. */
const FEW = 20;
const FIRST = 5;

/** On two lines, if it is long. @param {string} name */
function wrapped(name) {
  const short = name.length > 36 ? `${name.slice(0, 35)}…` : name;
  const space = short.length > 12 ? short.indexOf(" ", short.length / 2 - 3) : -1;
  return space < 0 ? [short] : [short.slice(0, space), short.slice(space + 1)];
}

/** @param {string} rgb */
function isDark(rgb) {
  const [red, green, blue] = (rgb.match(/\d+/g) ?? []).map(Number);
  return 0.3 * red + 0.59 * green + 0.11 * blue < 135;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Viewport} view
 * @param {Map<Layer, Mark[]>} seen @param {(name: string) => string} colour
 */
export function label(pen, view, seen, colour) {
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  /** @param {Point} middle @param {number} across @param {number} down @returns {Box} */
  const boxAt = ([x, y], across, down) => [x - across, y - down, x + across, y + down];
  const dots = [...seen.values()].filter((marks) => marks.length <= FEW).flat();
  const taken = dots.filter((m) => !m.dimension).map((m) => boxAt(view.toScreen(m.anchor), 4, 4));
  [pen.textAlign, pen.textBaseline, pen.lineWidth] = ["center", "middle", 3];

  /** @param {Mark} mark @param {string[]} names @param {string} figure @param {boolean} mustFit */
  function write(mark, names, figure, mustFit) {
    pen.font = font;
    const lines = [...names, figure].filter(Boolean);
    const across = Math.max(...lines.map((line) => pen.measureText(line).width)) / 2 + 2;
    const [down, [x, y]] = [(lines.length * LINE) / 2, view.toScreen(mark.anchor)];
    const isArea = mark.dimension === 2 && span(mark, view) > 2 * LINE;
    const sides = isArea
      ? [[0, 0]]
      : [
          [1, 0],
          [-1, 0],
          [0, -1],
          [0, 1],
        ];
    const box = sides
      .map(([right, below]) => [x + right * (across + 7), y + below * (down + 7)])
      .map(([left, top]) => boxAt([left, top], across, down))
      .filter((at) => at[0] > 0 && at[1] > 0 && at[2] < view.width && at[3] < view.height)
      .find((at) => !taken.some((other) => meet(at, other)));
    if (!box || !lines.length) return false;
    const fits = [0, 2].every((i) =>
      [1, 3].every((j) => holds(mark, view.toGrid([box[i], box[j]]))),
    );
    if (mustFit && !fits) return false;
    taken.push(box);
    const isOnIt = isArea && span(mark, view) > 2 * across;
    const halo = colour((isOnIt && mark.shade?.colour) || "ground");
    [pen.strokeStyle, pen.fillStyle] = [halo, isDark(halo) ? "#fff" : "#1f2933"];
    lines.forEach((line, at) => {
      pen.font = figure && at === lines.length - 1 ? `bold ${font}` : font;
      pen.strokeText(line, box[0] + across, box[1] + (at + 0.55) * LINE);
      pen.fillText(line, box[0] + across, box[1] + (at + 0.55) * LINE);
    });
    return true;
  }

  for (const marks of seen.values()) {
    const written = new Set();
    marks.forEach((mark, at) => {
      const [left, top, right, bottom] = mark.box;
      const room = Math.min(right - left, bottom - top) * view.scale;
      const isFirst = mark.shade && at < FIRST && marks.length <= 200;
      const isWanted = marks.length <= FEW || (isFirst && (mark.dimension < 2 || room > 2 * LINE));
      if (!mark.row || !(isWanted || (mark.dimension === 2 && room > 2 * LINE))) return;
      const { name, figure } = mark.row;
      // The blocks of one street share its name.
      if (mark.dimension === 1 && written.has(name + figure)) return;
      if (write(mark, wrapped(name), figure, !isWanted)) written.add(name + figure);
      else if (isWanted && mark.dimension === 2) write(mark, [], figure, true);
    });
  }
}
