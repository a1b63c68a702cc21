import type { ComponentChildren } from "preact";
import { ago, duration, shortHash } from "../../format";
import { runLink } from "../../route";
import { subjectLink, useNow, useRun } from "../../run";
import { Money } from "../../ui/Money";
import { ProofBadge, StateIcon } from "../../ui/State";
import { Card, Empty, LeftOut } from "../../ui/surfaces";

export function RunningNow() {
  const { run, running } = useRun();
  const now = useNow(true);
  return (
    <Card title="At work now">
      {running.items.length === 0 && <p class="padded muted">No agent or command is running at this moment.</p>}
      <ul class="rows">
        {running.items.map((job) => (
          <li key={job.node}>
            <StateIcon state="running" />
            <div class="grow">
              <a class="cover" href={subjectLink(run, job.model ? { node: job.node } : job)}>
                {job.name}
              </a>{" "}
              <span class="muted">
                {job.doing}
                {job.model && ` · ${job.model}`}
              </span>
              {job.activity && <p class="mono muted clip">{job.activity}</p>}
            </div>
            <span class="small muted figures">{duration(Math.max(0, now - job.started_at))}</span>
            {job.model && <Money of={job} />}
          </li>
        ))}
      </ul>
      <LeftOut count={running.left_out} />
    </Card>
  );
}

export function LandedTasks({ aside }: { aside: ComponentChildren }) {
  const { run, landed } = useRun();
  const now = useNow(true);
  return (
    <Card title="What landed" aside={aside}>
      {landed.items.length === 0 && (
        <Empty title="Nothing has landed yet">A task lands once it is proved, gated and reviewed.</Empty>
      )}
      <ul class="rows">
        {landed.items.map((task) => (
          <li key={task.node}>
            <StateIcon state="landed" />
            <div class="grow">
              <a class="cover" href={runLink(run, "tasks", task.task)}>
                {task.title}
              </a>
              <p class="small muted">
                {task.task} · <span class="mono">{shortHash(task.commit)}</span> · {ago(task.landed_at, now)}
              </p>
            </div>
            <ProofBadge proved={task.proved} />
            <Money of={task} />
          </li>
        ))}
      </ul>
      <LeftOut count={landed.left_out} of="earlier" />
    </Card>
  );
}
