/** A point, box or polygon that a person draws. */
/** @import { Point } from "./scene" */
/** @import { Viewport } from "./viewport.js" */
import { byId } from "./dom.js";
import { gap, SLOP } from "./viewport.js";

/** @type {Record<string, string>} */
const HINTS = {
  point: "Click the place.",
  box: "Drag from corner to corner.",
  polygon: "Click each corner, and then the first or the last again.",
};

export class Sketch {
  /** What is being drawn. Empty when nothing is. */
  kind = "";
  /** @type {Point[]} */
  points = [];

  /** @param {Viewport} view @param {(kind: string, points: Point[]) => void} done */
  constructor(view, done) {
    this.view = view;
    this.done = done;
  }

  /** @param {string} kind */
  arm(kind) {
    this.kind = kind;
    for (const button of byId("tools").querySelectorAll("button")) {
      button.ariaPressed = `${button.value === kind}`;
    }
    byId("map").classList.toggle("drawing", Boolean(kind));
    byId("status").textContent = HINTS[kind] ?? "";
  }

  /** @param {Point} pixel */
  add(pixel) {
    const { kind, view, points } = this;
    const ends = [...points.slice(0, 1), ...points.slice(-1)];
    const repeats = ends.some((end) => gap(view.toScreen(end), pixel) < 1.5 * SLOP);
    if (!repeats) this.points = this.#through(pixel);
    if (kind === "polygon" ? repeats && points.length > 2 : kind === "point" || this.points[1]) {
      this.arm("");
      this.done(kind, this.points);
    }
  }

  /** @param {Point} pixel @returns {Point[]} */
  #through(pixel) {
    const [start, end] = [this.points[0], this.view.toGrid(pixel)];
    if (this.kind !== "box" || !start) return [...this.points, end];
    return [start, [end[0], start[1]], end, [start[0], end[1]]];
  }

  /** @param {CanvasRenderingContext2D} pen @param {Point | null} pointer @param {string} colour */
  trace(pen, pointer, colour) {
    const points = this.kind && pointer ? this.#through(pointer) : this.points;
    const [outline, corners] = [new Path2D(), new Path2D()];
    for (const [x, y] of points.map(this.view.toScreen)) {
      outline.lineTo(x, y);
      corners.roundRect(x - 4, y - 4, 8, 8, 4);
    }
    outline.closePath();
    [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [colour, colour, 2];
    pen.stroke(outline);
    pen.fill(corners);
  }
}
