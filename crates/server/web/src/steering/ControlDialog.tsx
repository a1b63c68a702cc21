import type { ComponentChildren } from "preact";
import type { Control } from "../api/types";
import { useAction } from "../api/useAction";
import { go, runLink } from "../route";
import { useRun } from "../run";
import { Dialog } from "../ui/Dialog";
import { ProblemNotice } from "../ui/Loaded";
import { steer } from "./steer";

interface Props {
  title: string;
  /** The words on the button that sends it. */
  verb: string;
  danger?: boolean;
  control: (fields: FormData) => Control;
  onClose: () => void;
  children: ComponentChildren;
}

/** A control that is confirmed first. A refusal is shown in place. */
export function ControlDialog({ title, verb, danger, control, onClose, children }: Props) {
  const { run } = useRun();
  const { busy, problem, perform } = useAction();
  const send = (form: HTMLFormElement) => {
    perform(async () => {
      const next = await steer(run, control(new FormData(form)));
      onClose();
      if (next !== run) go(runLink(next));
    });
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          send(event.currentTarget);
        }}
      >
        {children}
        <ProblemNotice problem={problem} />
        <footer class="cluster">
          <button class="button" type="button" onClick={onClose}>
            Cancel
          </button>
          <button class={danger ? "button danger" : "button primary"} aria-disabled={busy}>
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
