import { useState } from "preact/hooks";
import { useAction } from "../api/useAction";
import { dollars, duration } from "../format";
import { useRun } from "../run";
import { Dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { ProblemNotice } from "../ui/Loaded";
import { ControlDialog } from "./ControlDialog";
import { isOverBudget, steer } from "./steer";

function StopDialog({ onClose }: { onClose: () => void }) {
  const { controls } = useRun();
  return (
    <ControlDialog
      title="Stop this run?"
      verb="Stop the run"
      danger
      control={(fields) => ({ action: fields.has("drain") ? "drain" : "stop" })}
      onClose={onClose}
    >
      <p>
        Its agents end now. No edit is lost, and the run can be resumed, but what they were doing is paid for again.
      </p>
      {controls.includes("drain") && (
        <label class="check">
          <input type="checkbox" name="drain" />
          Finish the rounds and tasks in hand first
        </label>
      )}
    </ControlDialog>
  );
}

function NewCapDialog({ onClose }: { onClose: () => void }) {
  const { cost_usd, max_cost_usd, elapsed_ms, max_time_ms } = useRun();
  const outOfTime = max_time_ms !== null && elapsed_ms >= max_time_ms;
  const control = (fields: FormData) => ({
    action: "resume" as const,
    max_cost_usd: Number(fields.get("dollars")) || null,
    max_time_s: 60 * Number(fields.get("minutes")) || null,
  });
  return (
    <ControlDialog title="Resume with a new cap" verb="Resume" control={control} onClose={onClose}>
      <p>
        The run has spent {dollars(cost_usd)}
        {max_cost_usd !== null && ` of ${dollars(max_cost_usd)}`} in {duration(elapsed_ms)}. A cap is a total for the
        whole run, and an empty field keeps it as it is.
      </p>
      {outOfTime && (
        <label class="labelled">
          Cap on time, in minutes
          <input class="field" name="minutes" type="number" min={Math.ceil(elapsed_ms / 60_000)} />
        </label>
      )}
      <label class="labelled">
        Cap on spend, in dollars
        <input class="field" name="dollars" type="number" step="0.01" min={(cost_usd + 0.01).toFixed(2)} />
      </label>
    </ControlDialog>
  );
}

export function Controls() {
  const overview = useRun();
  const { run, controls, state } = overview;
  const [asking, setAsking] = useState<"stop" | "cap">();
  const { busy, problem, perform, dismiss } = useAction();
  const close = () => setAsking(undefined);

  // One button does both, so that it keeps the focus from the pause to the resume.
  const action = state === "running" ? "pause" : "resume";
  const applies = controls.includes(action);
  const pauseOrResume = () => {
    if (action === "resume" && isOverBudget(overview)) setAsking("cap");
    else if (applies) perform(() => steer(run, { action }));
  };
  return (
    <>
      {(applies || state === "running") && (
        <button
          class={action === "resume" ? "button primary" : "button"}
          aria-disabled={busy || !applies}
          onClick={pauseOrResume}
        >
          <Icon name={action === "pause" ? "pause" : "play"} />
          {action === "pause" ? "Pause" : "Resume"}
        </button>
      )}
      {controls.includes("stop") && (
        <button class="button" onClick={() => setAsking("stop")}>
          <Icon name="stop" />
          Stop
        </button>
      )}
      {asking === "stop" && <StopDialog onClose={close} />}
      {asking === "cap" && <NewCapDialog onClose={close} />}
      {problem && (
        <Dialog title="That was not done" onClose={dismiss}>
          <ProblemNotice problem={problem} />
          <footer class="cluster">
            <button class="button" onClick={dismiss}>
              Close
            </button>
          </footer>
        </Dialog>
      )}
    </>
  );
}
