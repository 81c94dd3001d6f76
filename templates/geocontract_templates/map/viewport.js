/** Which part of the grid is on the screen, and the gestures and keys that move it. */
/** @import { Box, Point } from "./scene" */

const MARGIN = 18;
const CLOSEST = 2;
/** A pointer that strays by fewer pixels has clicked, and not dragged. */
export const SLOP = 6;

export class Viewport {
  /** Pixels to a step of the grid. */
  scale = 1;
  x = 0;
  y = 0;
  width = 0;
  height = 0;

  /** @param {HTMLElement} element @param {Box} frame @param {() => void} moved */
  constructor(element, frame, moved) {
    this.frame = frame;
    this.moved = moved;
    this.element = element;
    new ResizeObserver(() => this.measure()).observe(element);
  }

  measure() {
    const { element, width, height } = this;
    const wasFitted = !width || this.scale === this.#scaleFor(this.frame);
    [this.width, this.height] = [element.clientWidth, element.clientHeight];
    // On paper the map keeps this size, so that its scale bar stays true.
    element.style.setProperty("--width", `${this.width}px`);
    element.style.setProperty("--height", `${this.height}px`);
    if (!this.width) return;
    if (wasFitted) this.fit();
    else this.pan((this.width - width) / 2, (this.height - height) / 2);
  }

  /** @returns {Point} */
  get middle() {
    return [this.width / 2, this.height / 2];
  }

  /** @param {Point} point @returns {Point} */
  toScreen = ([x, y]) => [x * this.scale + this.x, y * this.scale + this.y];

  /** @param {Point} pixel @returns {Point} */
  toGrid = ([x, y]) => [(x - this.x) / this.scale, (y - this.y) / this.scale];

  /** @returns {Box} */
  get box() {
    return [...this.toGrid([0, 0]), ...this.toGrid([this.width, this.height])];
  }

  /** @param {Box} box */
  #scaleFor([left, top, right, bottom]) {
    const across = (this.width - 2 * MARGIN) / (right - left);
    return Math.min(across, (this.height - 2 * MARGIN) / (bottom - top));
  }

  fit(box = this.frame, most = CLOSEST) {
    this.scale = Math.min(this.#scaleFor(box), most);
    const [x, y] = this.toScreen([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2]);
    this.pan(this.width / 2 - x, this.height / 2 - y);
  }

  /** @param {number} right @param {number} down */
  pan(right, down) {
    this.x += right;
    this.y += down;
    this.moved();
  }

  /** @param {number} factor */
  zoom(factor, about = this.middle) {
    const fixed = this.toGrid(about);
    this.scale = Math.max(this.#scaleFor(this.frame) / 16, Math.min(this.scale * factor, CLOSEST));
    const [x, y] = this.toScreen(fixed);
    this.pan(about[0] - x, about[1] - y);
  }
}

/** @param {Point} one @param {Point} other */
export const gap = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

/** @param {Box} one @param {Box} other */
export const meet = (one, other) =>
  one[0] <= other[2] && other[0] <= one[2] && one[1] <= other[3] && other[1] <= one[3];

/**
 * @param {HTMLElement} element @param {Viewport} view
 * @param {{point(at: Point | null): void, click(at: Point): void, dragsBox(): boolean}} page
 */
export function listen(element, view, page) {
  /** @type {Map<number, Point>} */
  const held = new Map();
  let [travelled, isBox] = [0, false];
  /** @param {MouseEvent} event @returns {Point} */
  const where = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left - element.clientLeft, clientY - top - element.clientTop];
  };
  element.onpointerdown = (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    held.set(event.pointerId, where(event));
    [travelled, isBox] = [held.size > 1 ? SLOP : 0, page.dragsBox()];
    if (isBox) page.click(where(event));
  };
  element.onpointermove = (event) => {
    const [from, to] = [held.get(event.pointerId), where(event)];
    const other = [...held.values()].find((each) => each !== from);
    if (from) held.set(event.pointerId, to);
    travelled += from ? gap(from, to) : 0;
    if (!from || isBox) page.point(to);
    else if (other) view.zoom(gap(to, other) / (gap(from, other) || 1), other);
    else if (travelled >= SLOP) view.pan(to[0] - from[0], to[1] - from[1]);
  };
  element.onpointerup = (event) => {
    if (held.delete(event.pointerId) && travelled >= SLOP === isBox) page.click(where(event));
  };
  element.onpointercancel = (event) => held.delete(event.pointerId);
  element.onpointerleave = (event) => event.pointerType === "mouse" && page.point(null);
  element.onwheel = (event) => {
    // Until the map is clicked, the wheel scrolls the chat. A pinch on a touchpad sets ctrlKey.
    if (!event.ctrlKey && !element.matches(":focus")) return;
    event.preventDefault();
    view.zoom(2 ** (-event.deltaY / (event.ctrlKey ? 100 : 300)), where(event));
  };
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => view.pan(30, 0),
    ArrowRight: () => view.pan(-30, 0),
    ArrowUp: () => view.pan(0, 30),
    ArrowDown: () => view.pan(0, -30),
    "+": () => view.zoom(2),
    "=": () => view.zoom(2),
    "-": () => view.zoom(0.5),
    Home: () => view.fit(),
    Enter: () => page.click(view.middle),
  };
  element.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    page.point(view.middle);
  };
}
