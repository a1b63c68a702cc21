import { useState } from "preact/hooks";
import type { RunRow } from "../api/types";
import { useApi, usePolling } from "../api/useApi";
import { ago, counted, duration, folderName } from "../format";
import { runLink } from "../route";
import { useNow } from "../run";
import { Page } from "../shell/Page";
import { Loaded, NeedsToken, ProblemNotice } from "../ui/Loaded";
import { TaskMeter } from "../ui/Meter";
import { Money } from "../ui/Money";
import { Badge, Rehearsed, StateBadge } from "../ui/State";
import { Empty } from "../ui/surfaces";

function Progress({ row: { tasks, steps } }: { row: RunRow }) {
  if (tasks.total === 0) return <div class="run-progress small muted">{counted(steps.done, "step")} done</div>;
  return (
    <div class="run-progress small muted">
      {tasks.landed} of {tasks.total} landed
      <TaskMeter counts={tasks} />
    </div>
  );
}

function Row({ row, now }: { row: RunRow; now: number }) {
  return (
    <li class="run-row">
      <div class="run-state">
        {row.state ? <StateBadge state={row.state} /> : <StateBadge state="failed" label="unreadable" />}
      </div>
      <div class="run-name">
        <div class="cluster">
          <a class="cover" href={runLink(row.run)}>
            <span class="muted place" title={row.cwd}>
              {folderName(row.cwd)}
            </span>{" "}
            {row.name}
          </a>
          {row.open_questions > 0 && (
            <Badge tone="amber" icon="question">
              {counted(row.open_questions, "question")}
            </Badge>
          )}
          {row.forked_from !== null && <Badge icon="fork">Fork</Badge>}
          {row.rehearsed && <Rehearsed />}
        </div>
        <p class="small muted clip">
          <span class="mono">{row.run}</span>
          {(row.problem ?? row.reason) && ` · ${row.problem ?? row.reason ?? ""}`}
        </p>
      </div>
      {row.state && (
        <>
          <Progress row={row} />
          <div class="run-figure">
            <Money of={row} />
            <p class="small muted">{duration(row.elapsed_ms)}</p>
          </div>
          <div class="run-figure small muted wide-only">{row.started_at !== null && ago(row.started_at, now)}</div>
        </>
      )}
    </li>
  );
}

export function Runs() {
  const [here, setHere] = useState(false);
  const [trail, setTrail] = useState<string[]>([]);
  const list = useApi("/api/runs", [], { here, before: trail.at(-1) });
  usePolling(true);
  const now = useNow(true);
  const filter = (
    <label class="check">
      <input
        type="checkbox"
        checked={here}
        onChange={(event) => {
          setHere(event.currentTarget.checked);
          setTrail([]);
        }}
      />
      Only from this folder
    </label>
  );
  return (
    <Page title="Runs" controls={filter}>
      {list.data && list.problem?.kind === "unreachable" && <ProblemNotice problem={list.problem} />}
      {list.data && list.problem?.kind === "unauthorised" && <NeedsToken />}
      <Loaded from={list}>
        {({ runs, next }) => (
          <>
            <div class="card">
              {runs.length === 0 ? (
                <Empty title={here ? "No runs from this folder" : "No runs yet"}>
                  Start one with <code>lanework work</code>, <code>lanework plan</code> or <code>lanework run</code>,
                  and it will appear here.
                </Empty>
              ) : (
                <ul class="rows">
                  {runs.map((row) => (
                    <Row key={row.run} row={row} now={now} />
                  ))}
                </ul>
              )}
            </div>
            {(next !== null || trail.length > 0) && (
              <div class="cluster tools">
                <button
                  class="button push"
                  aria-disabled={trail.length === 0}
                  onClick={() => setTrail(trail.slice(0, -1))}
                >
                  Newer
                </button>
                <button
                  class="button"
                  aria-disabled={next === null}
                  onClick={() => next !== null && setTrail([...trail, next])}
                >
                  Older
                </button>
              </div>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
