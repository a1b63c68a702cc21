import { useState } from "preact/hooks";
import type { StepDetail } from "../../api/types";
import { useApi } from "../../api/useApi";
import { capitalised, dateAndTime, duration, sentence } from "../../format";
import { runLink } from "../../route";
import { useRun } from "../../run";
import { Fork } from "../../steering/Fork";
import { Question } from "../../steering/Question";
import { Changes } from "../../ui/Changes";
import { Loaded, WithCode } from "../../ui/Loaded";
import { isFree, Money } from "../../ui/Money";
import { Badge, StateBadge } from "../../ui/State";
import { BackLink, Facts, Notice, Segments } from "../../ui/surfaces";
import { Task } from "../task/Task";
import { Prompts, Results } from "./calls";
import { Transcript } from "./Transcript";

function partsOf({ kind, state, calls }: StepDetail): string[] {
  if (state === "skipped") return [];
  if (calls.items.some((call) => call.kind !== "command") || kind === "agent")
    return ["prompt", "transcript", "result", "diff"];
  if (kind === "run") return ["transcript", "result", "diff"];
  if (kind === "ask" || kind === "value") return ["result"];
  return kind === "write" ? ["result", "diff"] : ["diff"];
}

function StepDiff({ node }: { node: number }) {
  const diff = useApi("/api/runs/{run}/steps/{node}/diff", [useRun().run, node]);
  return <Loaded from={diff}>{(data) => <Changes diff={data} />}</Loaded>;
}

function Detail({ step, asked }: { step: StepDetail; asked?: string }) {
  const { run } = useRun();
  const parts = partsOf(step);
  // The part stays as it was first chosen when the step ends.
  const [usual] = useState(step.state === "running" ? "transcript" : "result");
  const part = [asked, usual].find((name) => name && parts.includes(name)) ?? parts[0];
  return (
    <>
      <div class="stack tight">
        {step.task ? (
          <BackLink href={runLink(run, "tasks", step.task)}>{step.task}</BackLink>
        ) : (
          <BackLink href={runLink(run, "graph")}>Graph</BackLink>
        )}
        <div class="cluster">
          <h2 class="page-title">{step.name}</h2>
          <StateBadge state={step.state} />
          {step.undone && <Badge tone="amber">Rolled back</Badge>}
          <span class="push">
            <Fork step={step} />
          </span>
        </div>
        <Facts
          of={{
            Step: <code>{step.id}</code>,
            Kind: step.kind === "run" ? "Command" : sentence(step.kind),
            Model: step.model,
            Cost: (step.model !== null || !isFree(step)) && <Money of={step} />,
            Time: duration(step.elapsed_ms),
            Attempts: step.attempts > 1 && step.attempts,
            Started: dateAndTime(step.started_at),
          }}
        />
      </div>
      {step.question && step.answer === null && step.state === "waiting" && <Question question={step.question} />}
      {step.note && (
        <Notice tone={step.state === "failed" ? "red" : "grey"} icon={step.state === "failed" ? "cross" : "info"}>
          <p class="lines">
            <WithCode text={capitalised(step.note)} />
          </p>
        </Notice>
      )}
      {parts.length > 1 && (
        <Segments
          label="Parts of the step"
          links={parts.map((name) => ({
            name: sentence(name),
            href: runLink(run, "steps", String(step.node), name),
            current: name === part,
          }))}
        />
      )}
      {part === "prompt" && <Prompts step={step} />}
      {part === "transcript" && <Transcript step={step} />}
      {part === "result" && <Results step={step} />}
      {part === "diff" && <StepDiff node={step.node} />}
    </>
  );
}

export function Step({ node, part }: { node: string; part?: string }) {
  const step = useApi("/api/runs/{run}/steps/{node}", [useRun().run, node]);
  return (
    <Loaded from={step}>
      {(data) => (data.kind === "task" && data.task ? <Task id={data.task} /> : <Detail step={data} asked={part} />)}
    </Loaded>
  );
}
