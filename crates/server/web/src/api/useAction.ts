import { useState } from "preact/hooks";
import { announceChange } from "./changes";
import { Problem } from "./client";

/** Runs one change to a run at a time, and keeps why it was refused. */
export function useAction() {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const perform = (action: () => Promise<unknown>) => {
    if (busy) return;
    setBusy(true);
    setProblem(undefined);
    action()
      .catch((error: unknown) => setProblem(Problem.from(error)))
      .finally(() => {
        setBusy(false);
        announceChange();
      });
  };
  return { busy, problem, perform, dismiss: () => setProblem(undefined) };
}
