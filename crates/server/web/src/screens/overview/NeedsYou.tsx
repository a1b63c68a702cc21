import type { Need, Overview } from "../../api/types";
import { subjectLink, useRun } from "../../run";
import { Question } from "../../steering/Question";
import type { IconName, Tone } from "../../ui/Icon";
import { WithCode } from "../../ui/Loaded";
import { LeftOut, Notice } from "../../ui/surfaces";

const NEEDS: Record<Need["kind"], [string, IconName, Tone]> = {
  failure: ["The run failed", "cross", "red"],
  budget: ["The budget is spent", "warning", "amber"],
  parked: ["A task is parked", "warning", "amber"],
  attention: ["The run needs you", "warning", "amber"],
  crashed: ["The run was cut off", "warning", "red"],
  answered: ["Ready to resume", "info", "blue"],
};

function Calm({ overview: { state, reason } }: { overview: Overview }) {
  if (state === "running" || state === "done") {
    return (
      <Notice tone="green" icon="check">
        <b>Nothing needs you.</b> {state === "done" ? "The run is done." : "The run is at work."}
      </Notice>
    );
  }
  return (
    <Notice tone="amber" icon="paused">
      <b>The run is at rest</b>
      {reason && `: ${reason}`}. It goes on when you resume it.
    </Notice>
  );
}

export function NeedsYou() {
  const overview = useRun();
  const { run, questions, needs } = overview;
  // A parked task's question says the same, and can be answered.
  const isAsked = (need: Need) => need.kind === "parked" && questions.items.some(({ task }) => task === need.task);
  const others = needs.items.filter((need) => !isAsked(need));
  return (
    <section class="stack tight" aria-label="What needs you">
      {questions.items.map((question) => (
        <Question key={question.id} question={question} />
      ))}
      <LeftOut count={questions.left_out} of="more questions" />
      {others.map((need) => {
        const [title, icon, tone] = NEEDS[need.kind];
        return (
          <Notice tone={tone} icon={icon}>
            <div class="cluster">
              <h2>{title}</h2>
              {(need.task ?? need.node) ? (
                <a class="push small" href={subjectLink(run, need)}>
                  See {need.task ?? "the step"}
                </a>
              ) : null}
            </div>
            <p class="lines">
              <WithCode text={need.text} />
            </p>
          </Notice>
        );
      })}
      <LeftOut count={needs.left_out} />
      {questions.items.length + others.length === 0 && <Calm overview={overview} />}
    </section>
  );
}
