/** Paints the layers of a scene on a canvas, and finds the mark at a pixel. */
/** @import { Box, Layer, Mark, Point } from "./scene" */
/** @import { Viewport } from "./viewport.js" */
import { gap, meet, SLOP } from "./viewport.js";

/** A line or an area that spans fewer pixels would not be seen, so it is drawn as a dot. */
const SPECK = 3;
const tester = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);

/** @param {number[]} moves */
function positions(moves) {
  /** @type {Point[]} */
  const found = [];
  for (let at = 0, x = 0, y = 0; at < moves.length; at += 2) {
    x += moves[at];
    y += moves[at + 1];
    found.push([x, y]);
  }
  return found;
}

/** @param {Layer} layer @returns {Mark[]} */
export function marksOf(layer) {
  /** @type {Mark[]} */
  const marks = layer.marks.map(([dimension, shade, anchor, paths]) => {
    const [lines, path] = [paths.map(positions), new Path2D()];
    const points = lines.flat();
    let [left, top, right, bottom] = [...anchor, ...anchor];
    for (const [x, y] of points) {
      [left, right] = [Math.min(left, x), Math.max(right, x)];
      [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
    }
    /** @type {Box} */
    const box = [left, top, right, bottom];
    for (const line of lines) {
      path.moveTo(...line[0]);
      for (const point of line) path.lineTo(...point);
    }
    return { layer, dimension, shade: layer.shades[shade], anchor, box, points, path };
  });
  for (const row of layer.rows) if (row.mark !== null) marks[row.mark].row ??= row;
  return marks;
}

/** From the bottom up: areas, lines and dots, with the first rows over later ones. */
export function stacked(/** @type {Mark[]} */ marks) {
  const roles = ["graticule", "backdrop", "link", "match", "reach", "region"];
  /** @param {Mark} mark */
  const height = ({ dimension, layer }) => roles.indexOf(layer.role) - 10 * dimension;
  return marks.toReversed().sort((one, other) => height(one) - height(other));
}

/** @param {Mark} mark @param {Viewport} view */
export const span = ({ box }, view) => Math.max(box[2] - box[0], box[3] - box[1]) * view.scale;

/** @param {Mark} mark @param {Point} point */
export const holds = (mark, point) => tester.isPointInPath(mark.path, ...point, "evenodd");

/** The topmost that has a row. @param {Mark[]} marks @param {Viewport} view @param {Point} pixel */
export function markAt(marks, view, pixel) {
  const [point, reach] = [view.toGrid(pixel), SLOP / view.scale];
  /** @type {Box} */
  const around = [point[0] - reach, point[1] - reach, point[0] + reach, point[1] + reach];
  const near = marks.filter((mark) => mark.row && meet(mark.box, around));
  const away = (/** @type {Mark} */ mark) => gap(mark.anchor, point);
  const dots = near.filter((mark) => !mark.dimension || span(mark, view) < SPECK);
  tester.lineWidth = 2 * reach;
  return (
    dots
      .filter((mark) => mark.points.some((each) => gap(each, point) < 1.5 * reach))
      .sort((one, other) => away(one) - away(other))[0] ??
    near.findLast((mark) =>
      mark.dimension === 2 && mark.layer.role !== "region"
        ? holds(mark, point)
        : tester.isPointInStroke(mark.path, ...point),
    )
  );
}

/** A cleared canvas that draws in pixels. @param {HTMLElement} element @param {Viewport} view */
export function cleared(element, view) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = pen.lineCap = "round";
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Viewport} view @param {Mark} mark
 * @param {{fill?: string, alpha?: number, stroke: string, width: number, radius: number, dash?: number}} style
 */
export function trace(pen, view, mark, { fill, alpha = 1, stroke, width, radius, dash }) {
  pen.save();
  let [path, scale] = [mark.path, view.scale];
  const isDot = !mark.dimension || span(mark, view) < SPECK;
  if (isDot) {
    [path, scale] = [new Path2D(), 1];
    for (const [x, y] of (mark.dimension ? [mark.anchor] : mark.points).map(view.toScreen)) {
      path.moveTo(x + radius, y);
      path.arc(x, y, radius, 0, 2 * Math.PI);
    }
  } else pen.transform(scale, 0, 0, scale, view.x, view.y);
  if (fill && (isDot || mark.dimension === 2)) {
    [pen.fillStyle, pen.globalAlpha] = [fill, alpha];
    pen.fill(path, isDot ? "nonzero" : "evenodd");
  }
  [pen.strokeStyle, pen.lineWidth, pen.globalAlpha] = [stroke, width / scale, 1];
  if (dash) pen.setLineDash([dash / scale, dash / scale]);
  if (width) pen.stroke(path);
  pen.restore();
}

/** @param {Mark} mark @param {number} size @param {number} crowd @param {(name: string) => string} colour */
function styleOf({ layer, dimension, shade }, size, crowd, colour) {
  const own = colour(shade?.colour ?? layer.colour);
  const dot = crowd <= 1 ? 6 : crowd <= 150 ? 4 : crowd <= 1000 ? 2.8 : 1.8;
  const radius = dimension ? 1.6 : dot * (shade ? 0.9 + 0.6 * shade.weight : 1);
  const plain = { fill: own, stroke: own, radius };
  if (layer.role === "graticule") return { ...plain, width: 0.6 };
  if (layer.role === "backdrop") {
    if (dimension < 2)
      return { ...plain, width: size < SPECK ? 0 : 0.8, radius: dimension ? 0 : 2 };
    return { ...plain, fill: colour("land"), width: Math.min(size / 80, 0.6) };
  }
  if (layer.role === "reach") return { ...plain, alpha: 0, width: 1.8, dash: 5 };
  if (layer.role === "link") return { ...plain, width: 1 };
  if (!dimension) return { ...plain, stroke: colour(shade ? "soft" : "ground"), width: dot / 5 };
  if (size < SPECK) return { ...plain, width: 0 };
  if (dimension === 1) return { ...plain, width: shade ? 1.8 + 2.6 * shade.weight : 2.2 };
  if (shade) return { ...plain, stroke: colour("ground"), width: Math.min(size / 40, 1.2) };
  if (layer.role === "region") return { ...plain, alpha: 0, width: layer.marks[1] ? 1.2 : 2.2 };
  return { ...plain, alpha: 0.3, width: Math.min(size / 15, 1.2) };
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Viewport} view
 * @param {Map<Layer, Mark[]>} seen The marks on the screen. @param {(name: string) => string} colour
 */
export function paint(pen, view, seen, colour) {
  const draw = (/** @type {Mark} */ mark) => {
    const crowd = mark.layer.specks.path.length ? Infinity : (seen.get(mark.layer)?.length ?? 0);
    const style = styleOf(mark, span(mark, view), crowd, colour);
    // Without a casing, a pale line would be lost, and so would a radius over shading.
    const isPale = mark.shade && mark.dimension === 1 && style.width && crowd <= 1000;
    if (isPale || mark.layer.role === "reach") {
      const casing = { stroke: colour(isPale ? "soft" : "ground"), width: style.width + 1.5 };
      trace(pen, view, mark, { ...style, ...casing, dash: 0 });
    }
    trace(pen, view, mark, style);
  };
  const marks = stacked([...seen.values()].flat());
  /** @param {Mark} mark */
  const isLand = ({ layer, dimension }) =>
    layer.role === "graticule" || (layer.role === "backdrop" && dimension === 2);
  marks.filter(isLand).forEach(draw);
  for (const { specks, shades, colour: own } of seen.keys()) {
    positions(specks.path).forEach((point, at) => {
      const [x, y] = view.toScreen(point);
      pen.fillStyle = colour(shades[specks.shades[at]]?.colour ?? own);
      pen.fillRect(x - 1.2, y - 1.2, 2.4, 2.4);
    });
  }
  marks.filter((mark) => !isLand(mark)).forEach(draw);
}
