/** What export/scene.py sends. Positions are whole steps of a grid, with y running south. */

export type Point = [x: number, y: number];
export type Box = [left: number, top: number, right: number, bottom: number];
export type Cell = string | number | null;

export interface Scene {
  title: string;
  /** What to show at first. Null if nothing has a shape. */
  frame: Box | null;
  step_m: number;
  /** Of the projection, in degrees. Null on a map of the world, which has no one scale. */
  centre: Point | null;
  layers: Layer[];
  notes: string[];
}

export interface Layer {
  role: "graticule" | "backdrop" | "reach" | "region" | "link" | "match";
  label: string;
  about: string;
  colour: string;
  shades: { colour: string; weight: number; label: string; rows: number }[];
  /** After the first, each position of a path is a move from the one before. */
  marks: [dimension: number, shade: number, anchor: Point, paths: number[][]][];
  /** The features that were thinned to dots. */
  specks: { path: number[]; shades: number[] };
  headings: string[];
  rows: Row[];
}

export interface Row {
  mark: number | null;
  name: string;
  figure: string;
  /** What tells a model which features these are. */
  ref: string;
  cells: Cell[];
}

export interface Mark {
  layer: Layer;
  dimension: number;
  shade: Layer["shades"][number] | undefined;
  anchor: Point;
  box: Box;
  points: Point[];
  path: Path2D;
  /** The first of those that it stands for. */
  row?: Row;
}
