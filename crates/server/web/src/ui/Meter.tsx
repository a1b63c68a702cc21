import type { Cost, TaskCounts } from "../api/types";
import type { Tone } from "./Icon";
import { toneOf } from "./State";

interface Part {
  amount: number;
  tone: Tone;
  estimated?: boolean;
}

/** A picture of figures that are also given in words. */
export function Meter({ parts, whole }: { parts: Part[]; whole: number }) {
  return (
    <div class="meter" aria-hidden="true">
      {parts.map(
        ({ amount, tone, estimated }) =>
          amount > 0 && (
            <span
              class={estimated ? "estimated" : ""}
              data-tone={tone}
              style={{ width: `${(100 * amount) / whole}%` }}
            />
          ),
      )}
    </div>
  );
}

export const TASK_STATES_BY_PROGRESS = ["landed", "queued", "running", "parked", "skipped", "pending"] as const;

export function TaskMeter({ counts }: { counts: TaskCounts }) {
  const begun = TASK_STATES_BY_PROGRESS.filter((state) => state !== "pending");
  return <Meter whole={counts.total} parts={begun.map((state) => ({ amount: counts[state], tone: toneOf(state) }))} />;
}

export function CostMeter({ cost, whole, tone = "accent" }: { cost: Cost; whole: number; tone?: Tone }) {
  const estimate = cost.cost_estimated_usd;
  const parts = [
    { amount: cost.cost_usd - estimate, tone },
    { amount: estimate, tone, estimated: true },
  ];
  return <Meter whole={Math.max(whole, cost.cost_usd)} parts={parts} />;
}
