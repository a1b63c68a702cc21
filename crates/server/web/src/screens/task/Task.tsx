import type { TaskDetail } from "../../api/types";
import { useApi } from "../../api/useApi";
import { capitalised, duration, shortHash } from "../../format";
import { runLink } from "../../route";
import { useRun } from "../../run";
import { Question } from "../../steering/Question";
import { Changes, DiffSummary } from "../../ui/Changes";
import { Loaded, WithCode } from "../../ui/Loaded";
import { Money } from "../../ui/Money";
import { Prose } from "../../ui/Prose";
import { ProofBadge, StateBadge } from "../../ui/State";
import { BackLink, Card, Facts, LeftOut, Notice } from "../../ui/surfaces";
import { Round } from "./Round";

function Detail({ task }: { task: TaskDetail }) {
  const { run, state: runState } = useRun();
  const { rounds, notes, question } = task;
  const landed = task.state === "landed";
  const resting = task.state === "running" && runState !== "running";
  const after = task.after.map((id) => (
    <a key={id} href={runLink(run, "tasks", id)}>
      {id}
    </a>
  ));
  return (
    <>
      <div class="stack tight">
        <BackLink href={runLink(run, "tasks")}>Tasks</BackLink>
        <div class="cluster">
          <h2 class="page-title">
            <span class="muted">{task.id}</span> {task.title}
          </h2>
          <StateBadge
            state={task.phase === "blocked" ? "waiting" : resting ? "unfinished" : task.state}
            label={resting && !question ? null : task.phase}
          />
          {landed && <ProofBadge proved={task.proved} />}
        </div>
        <Facts
          of={{
            Cost: task.node !== null && <Money of={task} />,
            Time: task.node !== null && duration(task.elapsed_ms),
            Round: task.round,
            Lane: task.lane,
            Commit: task.commit && <code title={task.commit}>{shortHash(task.commit)}</code>,
            After: after.length > 0 && <span class="cluster">{after}</span>,
            "Kept on": !landed && task.ref && <code>{task.ref}</code>,
          }}
        />
      </div>
      {question && <Question question={question} />}
      {!question && !landed && task.note && (
        <Notice>
          <p class="lines">
            <WithCode text={capitalised(task.note)} />
          </p>
        </Notice>
      )}
      {task.unproven_reason && task.phase !== "blocked" && (
        <Notice tone="amber" icon="warning">
          <b>It has no check.</b> {task.unproven_reason}
        </Notice>
      )}
      <div class="columns">
        <div class="stack">
          {rounds.items.toReversed().map((round) => (
            <Round key={round.number} round={round} landed={landed && round === rounds.items.at(-1)} />
          ))}
          <LeftOut count={rounds.left_out} of="earlier rounds" />
          <Card
            title={landed ? "What landed" : "Changes so far"}
            aside={task.diff.files.items.length > 0 && <DiffSummary diff={task.diff} />}
            padded
          >
            <Changes diff={task.diff} />
          </Card>
        </div>
        <div class="stack">
          {task.summary && (
            <Card title="The builder's summary" padded>
              <Prose of={task.summary} />
            </Card>
          )}
          <Card title="Brief" padded>
            <Prose of={task.brief} />
          </Card>
          {notes.items.length > 0 && (
            <Card title="Notes">
              <ul class="rows">
                {notes.items.map((note) => (
                  <li class="lines">{note}</li>
                ))}
              </ul>
              <LeftOut count={notes.left_out} />
            </Card>
          )}
        </div>
      </div>
    </>
  );
}

export function Task({ id }: { id: string }) {
  const task = useApi("/api/runs/{run}/tasks/{task}", [useRun().run, id]);
  return <Loaded from={task}>{(data) => <Detail task={data} />}</Loaded>;
}
