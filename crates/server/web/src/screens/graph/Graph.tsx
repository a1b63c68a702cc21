import { useState } from "preact/hooks";
import { Problem } from "../../api/client";
import { report } from "../../api/report";
import type { GraphNode } from "../../api/types";
import { useApi } from "../../api/useApi";
import { runLink } from "../../route";
import { useRun } from "../../run";
import { Loaded } from "../../ui/Loaded";
import { Pager, usePaging } from "../../ui/Pager";
import { BackLink, Empty } from "../../ui/surfaces";
import { useWidth } from "../../ui/useWidth";
import { rounded } from "./drawing";
import { GraphBox } from "./GraphBox";
import { layOut } from "./layout";

const isBookkeeping = ({ kind, state }: GraphNode) =>
  state === "skipped" ? kind !== "task" : (kind === "value" || kind === "duty") && state !== "failed";

function withoutBookkeeping(step: GraphNode): GraphNode {
  const items = step.children.items.filter((child) => !isBookkeeping(child)).map(withoutBookkeeping);
  return { ...step, children: { ...step.children, items } };
}

function Canvas({ root }: { root: GraphNode }) {
  const [frame, room] = useWidth();
  const { width, height, boxes, edges } = layOut(root, room);
  return (
    <div class="card scroller canvas" role="region" aria-label="The workflow's steps" tabIndex={0}>
      <div ref={frame}>
        {boxes.length === 0 && <Empty title="There are no steps to show" />}
        {room > 0 && (
          <div class="drawing" style={{ width: `${width}px`, height: `${height}px` }}>
            {boxes.map((box) => (
              <GraphBox key={box.key} box={box} />
            ))}
            <svg width={width} height={height} aria-hidden="true">
              {["next", "repeat"].map((kind) => (
                <marker
                  key={kind}
                  id={`arrow-${kind}`}
                  class={kind}
                  viewBox="0 0 8 8"
                  refX="7"
                  refY="4"
                  markerWidth="8"
                  markerHeight="8"
                  markerUnits="userSpaceOnUse"
                  orient="auto"
                >
                  <path d="M1 .8L7.5 4 1 7.2z" />
                </marker>
              ))}
              {edges.map(({ kind, ahead, points }) => (
                <path
                  class={`edge ${kind}${ahead ? " ahead" : ""}`}
                  d={rounded(points)}
                  marker-end={`url(#arrow-${kind === "repeat" ? kind : "next"})`}
                />
              ))}
            </svg>
          </div>
        )}
      </div>
    </div>
  );
}

/** The whole workflow, or with `node` one step's children, page by page. */
export function Graph({ node }: { node?: number }) {
  const { run } = useRun();
  const [everything, setEverything] = useState(false);
  const paging = usePaging("first");
  const graph = useApi("/api/runs/{run}/graph", [run], {
    node,
    offset: node === undefined || paging.newest ? undefined : paging.from,
  });
  return (
    <>
      {node !== undefined && <BackLink href={runLink(run, "graph")}>The whole workflow</BackLink>}
      <div class="cluster">
        <h2 class="page-title">Graph</h2>
        <label class="check push">
          <input
            type="checkbox"
            checked={everything}
            onChange={(event) => setEverything(event.currentTarget.checked)}
          />
          Show skipped steps and values
        </label>
      </div>
      <Loaded from={node !== undefined && report ? { problem: Problem.unreported() } : graph}>
        {({ root }) => {
          const { items, left_out } = root.children;
          const total = items.length + left_out;
          const end = (items.at(-1)?.index ?? 0) + 1;
          const page = node === undefined ? root : { ...root, children: { items, left_out: 0 } };
          return (
            <>
              {node !== undefined && (
                <Pager paging={paging} next={end < total ? end : null}>
                  {items.length} of {total.toLocaleString("en-US")}
                </Pager>
              )}
              <Canvas root={everything ? page : withoutBookkeeping(page)} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
