import type { GraphNode } from "../../api/types";
import { counted, duration } from "../../format";
import { runLink } from "../../route";
import { subjectLink, useRun } from "../../run";
import { Icon, type IconName } from "../../ui/Icon";
import { isFree, Money } from "../../ui/Money";
import { StateIcon, toneOf } from "../../ui/State";
import type { Box } from "./drawing";

const KIND_ICONS: Partial<Record<GraphNode["kind"], IconName>> = {
  loop: "loop",
  parallel: "branches",
  for_each: "branches",
  tasks: "lanes",
};

function describe(step: GraphNode): string {
  const { kind, planned, ended, children } = step;
  const begun = children.items.filter((child) => child.kind === "round").length + children.left_out;
  switch (kind) {
    case "agent":
      return step.model ?? "agent";
    case "run":
      return "command";
    case "ask":
      return "question";
    case "task":
      return step.id;
    case "loop":
      if (planned === null) return "loop";
      if (begun && step.state === "done") return counted(begun, "round");
      return begun ? `round ${begun} of ${planned}` : `up to ${counted(planned, "round")}`;
    case "for_each":
      return planned === null ? "for each item" : `${ended} of ${counted(planned, "item")}`;
    case "tasks":
      return planned ? counted(planned, "task") : "tasks";
    default:
      return kind;
  }
}

function Face({ step, shape }: Pick<Box, "step" | "shape">) {
  const kindIcon = KIND_ICONS[step.kind];
  const ended = step.state === "done" || step.state === "failed";
  return (
    <>
      <StateIcon state={step.state} />
      <span class="clip name">{step.name}</span>
      {shape !== "tag" && (
        <span class="clip muted detail">
          {kindIcon && <Icon name={kindIcon} />}
          {describe(step)}
          {step.attempts > 1 && ` × ${step.attempts}`}
          {step.ignored && " · ignored"}
          {!isFree(step) && (
            <>
              {" "}
              · <Money of={step} />
            </>
          )}
          {ended && (isFree(step) || shape === "frame") && ` · ${duration(step.elapsed_ms)}`}
        </span>
      )}
    </>
  );
}

export function GraphBox({ box: { shape, step, x, y, width, height } }: { box: Box }) {
  const { run } = useRun();
  const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
  if (shape === "more") {
    return (
      <div class="box more" style={style}>
        <a class="face" href={runLink(run, "graph", String(step.node ?? 0))}>
          {step.children.left_out.toLocaleString("en-US")} more
        </a>
      </div>
    );
  }
  const href =
    step.kind === "task" ? runLink(run, "tasks", step.id) : step.node !== null && subjectLink(run, { node: step.node });
  const Tag = href ? "a" : "div";
  return (
    <div class="box" style={style} data-shape={shape} data-state={step.state} data-tone={toneOf(step.state)}>
      <Tag class="face" {...(href && { href })} title={step.note ? `${step.name}: ${step.note}` : step.name}>
        <Face step={step} shape={shape} />
      </Tag>
    </div>
  );
}
