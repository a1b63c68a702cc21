import { post } from "../api/client";
import type { Control, Overview } from "../api/types";
import { toast } from "../ui/Toast";

/** Gives the run to look at next, which after a fork is the new one. */
export async function steer(run: string, control: Control): Promise<string> {
  const done = await post("/api/runs/{run}/control", run, control);
  toast(done.message);
  return done.run;
}

export const isOverBudget = (overview: Overview) => overview.needs.items.some((need) => need.kind === "budget");
