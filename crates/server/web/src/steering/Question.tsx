import { useState } from "preact/hooks";
import { post, Problem } from "../api/client";
import { report } from "../api/report";
import type { Asked } from "../api/types";
import { useAction } from "../api/useAction";
import { ago } from "../format";
import { subjectLink, useNow, useRun } from "../run";
import { focusScreen } from "../shell/focus";
import { Icon } from "../ui/Icon";
import { ProblemNotice } from "../ui/Loaded";
import { Prose } from "../ui/Prose";
import { toast } from "../ui/Toast";
import { isOverBudget, steer } from "./steer";

/** What has been typed outlives a look at another screen. */
const drafts = new Map<string, string>();

function AnswerForm({ question }: { question: Asked }) {
  const overview = useRun();
  const { run, state, controls } = overview;
  const draftKey = JSON.stringify([run, question.id, question.asked_at]);
  const [draft, setDraft] = useState(drafts.get(draftKey) ?? "");
  const [chosenResume, setChosenResume] = useState<boolean>();
  const { busy, problem, perform } = useAction();

  // A run that someone paused or stopped stays so unless they say otherwise.
  const canResume = controls.includes("resume") && !isOverBudget(overview);
  const resume = canResume && (chosenResume ?? state === "waiting");

  const send = (answer: string) => {
    perform(async () => {
      await post("/api/runs/{run}/answers", run, { question: question.id, answer, asked_at: question.asked_at });
      drafts.delete(draftKey);
      focusScreen();
      toast("The question is answered.");
      if (!resume) return;
      // This form is gone once its question is closed, so it cannot show the refusal itself.
      await steer(run, { action: "resume" }).catch((error: unknown) => {
        toast(`The question is answered, but the run was not resumed: ${Problem.from(error).message}`);
      });
    });
  };

  return (
    <form
      class="stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        send(draft.trim() || (question.default ?? ""));
      }}
    >
      {question.choices.length === 0 && (
        <textarea
          class="field"
          aria-label="Your answer"
          placeholder={question.default === null ? "Your answer" : `Your answer, or by default: ${question.default}`}
          required={question.default === null}
          value={draft}
          onInput={({ currentTarget: { value } }) => {
            drafts.set(draftKey, value);
            setDraft(value);
          }}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
          }}
        />
      )}
      <div class="cluster">
        {question.choices.map((choice) => (
          <button
            key={choice}
            type="button"
            class={choice === question.default ? "button primary" : "button"}
            aria-disabled={busy}
            onClick={() => send(choice)}
          >
            {choice}
            {choice === question.default && <span class="default">(default)</span>}
          </button>
        ))}
        {question.choices.length === 0 && (
          <button class="button primary" aria-disabled={busy}>
            {resume ? "Answer and resume" : "Answer"}
          </button>
        )}
        {canResume && (
          <label class="check">
            <input
              type="checkbox"
              checked={resume}
              onChange={(event) => setChosenResume(event.currentTarget.checked)}
            />
            Then resume the run
          </label>
        )}
      </div>
      <ProblemNotice problem={problem} />
    </form>
  );
}

export function Question({ question }: { question: Asked }) {
  const { run } = useRun();
  const now = useNow(true);
  const asker = question.task ?? question.id;
  return (
    <section class="notice question" data-tone="amber" aria-label={`Question from ${asker}`}>
      <Icon name="question" />
      <div class="grow stack tight">
        <div class="cluster">
          <h2>
            <a href={subjectLink(run, question)}>{asker}</a> needs your answer
          </h2>
          <span class="push small muted">Asked {ago(question.asked_at, now)}</span>
        </div>
        <Prose of={question.text} keepLines />
        {report ? (
          question.choices.length > 0 && <p class="small muted">Choices: {question.choices.join(", ")}</p>
        ) : (
          <AnswerForm key={question.asked_at} question={question} />
        )}
      </div>
    </section>
  );
}
