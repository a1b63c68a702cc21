import { useState } from "preact/hooks";
import { report } from "../api/report";
import type { StepDetail } from "../api/types";
import { useRun } from "../run";
import { Icon } from "../ui/Icon";
import { ControlDialog } from "./ControlDialog";

export function Fork({ step }: { step: StepDetail }) {
  const { controls, state } = useRun();
  const [asking, setAsking] = useState(false);
  if (report || step.task !== null || step.undone || step.parent === null) return null;
  if (!controls.includes("fork")) {
    return state === "running" ? <span class="small muted">Pause the run to fork it from here</span> : null;
  }
  const finished = step.state === "done";
  return (
    <>
      <button class="button" onClick={() => setAsking(true)}>
        <Icon name="fork" />
        Fork from here
      </button>
      {asking && (
        <ControlDialog
          title={`Fork from ${step.id}`}
          verb="Start the fork"
          control={(fields) => ({ action: "fork", step: step.id, again: fields.get("side") === "again" })}
          onClose={() => setAsking(false)}
        >
          <p>
            A copy of this run starts now in a workspace of its own, and pays for the steps that it runs. This run stays
            as it is.
          </p>
          <div class="stack tight" role="radiogroup" aria-label="Where the fork starts">
            {finished && (
              <label class="check">
                <input type="radio" name="side" value="after" defaultChecked />
                Start just after this step
              </label>
            )}
            <label class="check">
              <input type="radio" name="side" value="again" defaultChecked={!finished} />
              Run this step again
            </label>
          </div>
        </ControlDialog>
      )}
    </>
  );
}
