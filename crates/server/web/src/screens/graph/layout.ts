// A workflow is a tree of sequences and branches, so it is set like text: steps in order run from left to
// right and wrap, and branches and rounds stack inside their step's frame.
import type { GraphNode } from "../../api/types";
import { blank, place, type Box, type Drawing, type Edge, type Point } from "./drawing";

const STEP = { width: 192, height: 52 };
const TAG_WIDTH = 96;
const FRAME_LEAST_WIDTH = 236;
const GAP = { across: 28, down: 32, branch: 12 };
const PAD = 12;
/** The room in a frame for the edges that fan out and those that come back. */
const RAIL = { left: 40, right: 24 };
/** Edges meet a box at this height on its sides, and this far along its top and bottom. */
const PORT = { y: STEP.height / 2, x: 20 };

/** A drawing, with the box that an edge out of it leaves from. */
interface Block extends Drawing {
  begun: boolean;
  last: Pick<Box, "x" | "y" | "width" | "height">;
}

const hasChildren = ({ children }: GraphNode) => children.items.length + children.left_out > 0;
const isStrand = ({ kind }: GraphNode) => kind === "round" || kind === "item" || kind === "task";
const keyOf = (step: GraphNode, parent: string) => `${parent}/${step.index}`;

function single(shape: Box["shape"], step: GraphNode, key: string): Block {
  const last = { x: 0, y: 0, width: shape === "tag" ? TAG_WIDTH : STEP.width, height: STEP.height };
  return { ...last, boxes: [{ shape, step, key, ...last }], edges: [], begun: step.state !== "pending", last };
}

/** From the foot of `from`, along `gutter`, to the top of a box at the left edge. */
function wrapAround(from: Block["last"], gutter: number, x: number, y: number): Point[] {
  const start: Point = [from.x + PORT.x, from.y + from.height];
  const end: Point = [x + PORT.x, y];
  return start[0] === end[0] ? [start, end] : [start, [start[0], gutter], [end[0], gutter], end];
}

function inOrder(blocks: Block[], room: number): Block {
  const whole = blank();
  let last: Block["last"] | undefined;
  for (const block of blocks) {
    let [x, y] = last ? [last.x + last.width + GAP.across, last.y] : [0, 0];
    if (last) {
      let points: Point[] = [
        [x - GAP.across, y + PORT.y],
        [x, y + PORT.y],
      ];
      if (x + block.width > room) {
        [x, y] = [0, whole.height + GAP.down];
        points = wrapAround(last, whole.height + GAP.down / 2 - 2, x, y);
      }
      whole.edges.push({ kind: "next", ahead: !block.begun, points });
    }
    place(whole, block, x, y);
    last = { x, y, width: block.width, height: block.height };
  }
  return { ...whole, begun: blocks[0]?.begun ?? false, last: last ?? { x: 0, y: 0, width: 0, height: 0 } };
}

function leftOut(step: GraphNode, key: string): Block[] {
  return step.children.left_out > 0 ? [single("more", step, `${key}/more`)] : [];
}

function childBlocks(step: GraphNode, key: string, room: number): Block[] {
  return [...step.children.items.map((child) => draw(child, keyOf(child, key), room)), ...leftOut(step, key)];
}

/** One row for each round, item, task or branch. A loop or a fan-out that has none yet shows its steps as one. */
function strands(step: GraphNode, key: string, room: number): Block[] {
  if (step.kind !== "parallel" && !step.children.items.some(isStrand) && step.kind !== "tasks") {
    return [inOrder(childBlocks(step, key, room), room)];
  }
  const rows = step.children.items.map((child) => {
    const own = keyOf(child, key);
    if (!isStrand(child)) return draw(child, own, room);
    return inOrder(
      [single(child.kind === "round" ? "tag" : "step", child, own), ...childBlocks(child, own, room)],
      room,
    );
  });
  return step.kind === "loop" ? [...leftOut(step, key), ...rows] : [...rows, ...leftOut(step, key)];
}

function fanOut(step: GraphNode, key: string, room: number): Drawing {
  const body = blank();
  const ends: { point: Point; ahead: boolean }[] = [];
  for (const row of strands(step, key, room - RAIL.left - RAIL.right - PAD)) {
    const y = body.height && body.height + GAP.branch;
    const ahead = !row.begun;
    body.edges.push({
      kind: "next",
      ahead,
      points: [
        [PORT.x, -PAD],
        [PORT.x, y + PORT.y],
        [RAIL.left, y + PORT.y],
      ],
    });
    ends.push({ point: [RAIL.left + row.last.x + row.last.width, y + row.last.y + PORT.y], ahead });
    place(body, row, RAIL.left, y);
  }
  const rail = Math.max(body.width + RAIL.right - 6, FRAME_LEAST_WIDTH - PAD - 6);
  for (const { point, ahead } of ends)
    body.edges.push({ kind: "join", ahead, points: [point, [rail, point[1]], [rail, -PAD]] });
  return { ...body, width: rail + 6 };
}

function rounds(step: GraphNode, key: string, room: number): Drawing {
  const body = blank();
  const left = 2 * PAD;
  let previous: { last: Block["last"]; top: number } | undefined;
  for (const row of strands(step, key, room - left - PAD)) {
    const y = body.height && body.height + GAP.down;
    if (previous)
      body.edges.push({
        kind: "repeat",
        ahead: !row.begun,
        points: wrapAround(previous.last, y - GAP.down / 2 - 2, left, y),
      });
    place(body, row, left, y);
    previous = { last: { ...row.last, x: left + row.last.x, y: y + row.last.y }, top: y };
  }
  if (previous && !["done", "failed", "skipped"].includes(step.state)) {
    const { last, top } = previous;
    const [x, gutter, rail] = [last.x + PORT.x, body.height + PAD, PAD - 3];
    const points: Edge["points"] = [
      [x, last.y + last.height],
      [x, gutter],
      [rail, gutter],
      [rail, top + PORT.y],
      [left, top + PORT.y],
    ];
    body.edges.push({ kind: "repeat", ahead: true, points });
    body.height = gutter;
  }
  return body;
}

function draw(step: GraphNode, key: string, room: number): Block {
  if (!hasChildren(step)) return single("step", step, key);
  let body = blank();
  if (step.kind === "loop") body = rounds(step, key, room);
  else if (["parallel", "for_each", "tasks"].includes(step.kind)) body = fanOut(step, key, room);
  else place(body, inOrder(childBlocks(step, key, room - 2 * PAD), room - 2 * PAD), PAD, 0);

  const last = {
    x: 0,
    y: 0,
    width: Math.max(body.width + PAD, FRAME_LEAST_WIDTH),
    height: STEP.height + body.height + 2 * PAD,
  };
  const frame: Block = {
    ...last,
    boxes: [{ shape: "frame", step, key, ...last }],
    edges: [],
    begun: step.state !== "pending",
    last,
  };
  place(frame, body, 0, STEP.height + PAD);
  return frame;
}

/** Sets a graph in `room` pixels of width, or in more if it nests too deeply for that. */
export function layOut(root: GraphNode, room: number): Drawing {
  return root.kind === "workflow" ? inOrder(childBlocks(root, "", room), room) : draw(root, "", room);
}
