import type { ComponentChildren } from "preact";
import type { Overview } from "../../api/types";
import { ago, compact, dollars, duration } from "../../format";
import { useNow, useRun } from "../../run";
import { CostMeter, Meter, TASK_STATES_BY_PROGRESS, TaskMeter } from "../../ui/Meter";
import { caveat, Money } from "../../ui/Money";

interface TotalProps {
  label: string;
  value: ComponentChildren;
  /** What the value is out of. */
  of?: string | false;
  meter?: ComponentChildren;
  note: string;
}

function Total({ label, value, of, meter, note }: TotalProps) {
  return (
    <section class="card total" aria-label={label}>
      <h2 class="small muted">{label}</h2>
      <p>
        <b>{value}</b> {of && <span class="muted">of {of}</span>}
      </p>
      {meter}
      <p class="small muted">{note}</p>
    </section>
  );
}

const tally = <Name extends string>(counts: Record<Name, number>, names: readonly Name[]) =>
  names
    .filter((name) => counts[name] > 0)
    .map((name) => `${counts[name]} ${name}`)
    .join(" · ");

function Progress({ overview: { tasks, steps, target } }: { overview: Overview }) {
  if (tasks.total === 0) {
    return (
      <Total
        label="Steps done"
        value={steps.done}
        note={tally(steps, ["running", "unfinished", "failed", "skipped"]) || "None failed"}
      />
    );
  }
  return (
    <Total
      label="Landed"
      value={tasks.landed}
      of={`${tasks.total}${target ? ` on ${target}` : ""}`}
      meter={<TaskMeter counts={tasks} />}
      note={tally(tasks, TASK_STATES_BY_PROGRESS.slice(1)) || "Every task has landed"}
    />
  );
}

function CostTotal() {
  const overview = useRun();
  const { max_cost_usd: cap, cost_usd, tokens, rehearsed } = overview;
  const used = tokens.input + tokens.output + tokens.cache_read + tokens.cache_write;
  const left =
    cap === null ? "No cap" : `${overview.cost_unknown ? "At most " : ""}${dollars(Math.max(0, cap - cost_usd))} left`;
  const notes = [
    left,
    used > 0 && `${compact(used)} tokens`,
    rehearsed && "Rehearsed: nothing was paid",
    caveat(overview),
  ];
  return (
    <Total
      label="Cost"
      value={<Money of={overview} />}
      of={cap !== null && dollars(cap)}
      meter={cap !== null && <CostMeter cost={overview} whole={cap} tone={cost_usd >= cap ? "red" : "accent"} />}
      note={notes.filter(Boolean).join(" · ")}
    />
  );
}

function Time({ overview: { state, elapsed_ms, max_time_ms: cap, started_at, updated_at } }: { overview: Overview }) {
  const now = useNow(true);
  const live = state === "running";
  const elapsed = elapsed_ms + (live ? Math.max(0, now - (updated_at ?? now)) : 0);
  const [verb, since] = live ? ["Started", started_at] : [state === "done" ? "Ended" : "Came to rest", updated_at];
  return (
    <Total
      label="Time at work"
      value={<span class="figures">{duration(elapsed)}</span>}
      of={cap !== null && duration(cap)}
      meter={cap !== null && <Meter whole={Math.max(cap, elapsed)} parts={[{ amount: elapsed, tone: "accent" }]} />}
      note={since === null ? "" : `${verb} ${ago(since, now)}`}
    />
  );
}

export function Totals() {
  const overview = useRun();
  return (
    <div class="totals">
      <Progress overview={overview} />
      <CostTotal />
      <Time overview={overview} />
    </div>
  );
}
