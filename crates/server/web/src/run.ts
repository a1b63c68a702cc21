import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { report } from "./api/report";
import type { Overview } from "./api/types";
import { runLink } from "./route";

export const RunContext = createContext<Overview | undefined>(undefined);

/** The overview of the run that is on screen. */
export function useRun(): Overview {
  const overview = useContext(RunContext);
  if (!overview) throw new Error("No run is open");
  return overview;
}

/** The address of a task's screen, or else of a step's. */
export const subjectLink = (run: string, { task, node }: { task?: string | null; node?: number | null }) =>
  task ? runLink(run, "tasks", task) : runLink(run, "steps", String(node ?? 0));

/** The time, which moves on each second while `ticking`. A report's is when it was made. */
export function useNow(ticking: boolean): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!ticking || report) return undefined;
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return report?.made_ms ?? now;
}
