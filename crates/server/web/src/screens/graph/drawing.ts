import type { GraphNode } from "../../api/types";

export interface Box {
  /** A `frame` has its step's name at the top, and a `tag` starts a round. `more` stands for children left out. */
  shape: "step" | "tag" | "frame" | "more";
  step: GraphNode;
  /** Says where it is in the tree, so that it keeps its element as the run moves on. */
  key: string;
  x: number;
  y: number;
  width: number;
  height: number;
}

export type Point = [x: number, y: number];

export interface Edge {
  /** A `repeat` leads to a loop's next round, and a `join` back from a branch. */
  kind: "next" | "repeat" | "join";
  /** It leads to what has not begun. */
  ahead: boolean;
  points: Point[];
}

export interface Drawing {
  width: number;
  height: number;
  boxes: Box[];
  edges: Edge[];
}

export const blank = (): Drawing => ({ width: 0, height: 0, boxes: [], edges: [] });

/** Adds `part` to `whole`, which grows to hold it. */
export function place(whole: Drawing, part: Drawing, x: number, y: number): void {
  for (const box of part.boxes) whole.boxes.push({ ...box, x: box.x + x, y: box.y + y });
  for (const edge of part.edges) whole.edges.push({ ...edge, points: edge.points.map(([px, py]) => [px + x, py + y]) });
  whole.width = Math.max(whole.width, x + part.width);
  whole.height = Math.max(whole.height, y + part.height);
}

const CORNER = 8;

/** An SVG path through points that are joined at right angles, with its corners rounded. */
export function rounded(points: Point[]): string {
  const toward = ([x, y]: Point, [toX, toY]: Point) => {
    const reach = Math.min(CORNER, Math.hypot(toX - x, toY - y) / 2);
    return `${x + Math.sign(toX - x) * reach} ${y + Math.sign(toY - y) * reach}`;
  };
  return points
    .map((point, index) => {
      const [before, after] = [points[index - 1], points[index + 1]];
      if (before && after) return `L${toward(point, before)}Q${point.join(" ")} ${toward(point, after)}`;
      return `${before ? "L" : "M"}${point.join(" ")}`;
    })
    .join("");
}
