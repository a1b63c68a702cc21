import type { Call, StepDetail } from "../../api/types";
import { duration } from "../../format";
import { runLink } from "../../route";
import { useRun } from "../../run";
import { Money } from "../../ui/Money";
import { JsonValue, Output } from "../../ui/Output";
import { Prose } from "../../ui/Prose";
import { StateBadge } from "../../ui/State";
import { Card, Empty, LeftOut, Notice } from "../../ui/surfaces";

const PURPOSES: Record<Call["kind"], string> = {
  prompt: "Call",
  continuation: "Continued in call",
  repair: "Repaired in call",
  command: "Run",
};

const titleOf = (call: Call, alone: string, { calls }: StepDetail) =>
  calls.items.length === 1
    ? alone
    : `${PURPOSES[call.kind]} ${call.number}${call.attempt > 1 ? `, attempt ${call.attempt}` : ""}`;

export function Prompts({ step }: { step: StepDetail }) {
  if (step.calls.items.length === 0) return <Empty title="No agent has been called" />;
  return (
    <>
      <LeftOut count={step.calls.left_out} of="earlier calls" />
      {step.calls.items.map((call) => (
        <Card key={call.number} title={titleOf(call, "Prompt", step)} aside={call.model} padded>
          {call.system_prompt && (
            <details>
              <summary class="small muted">System prompt</summary>
              <Output {...call.system_prompt} />
            </details>
          )}
          {call.prompt && <Output {...call.prompt} />}
          {call.prompt_note && <p class="muted">{call.prompt_note}</p>}
        </Card>
      ))}
    </>
  );
}

function CallResult({ call, title }: { call: Call; title: string }) {
  const { run } = useRun();
  const aside = (
    <>
      {call.exit ?? <Money of={call} />}
      <span>{duration(call.elapsed_ms)}</span>
      <StateBadge state={call.state} />
    </>
  );
  const reply = call.text?.source.trim() ? call.text : null;
  return (
    <Card title={title} aside={aside} padded>
      {call.failure && (
        <Notice tone="red" icon="cross">
          <p class="lines">{call.failure}</p>
        </Notice>
      )}
      {reply && <Prose of={reply} />}
      {call.result && <JsonValue of={call.result} />}
      {call.command && <Output text={`$ ${call.command}`} />}
      {(["stdout", "stderr"] as const).map((stream) => {
        const printed = call[stream];
        return (
          printed?.text && (
            <div key={stream} class="stack tight">
              <h3 class="small muted">{stream}</h3>
              <Output {...printed} />
            </div>
          )
        );
      })}
      {call.log && (
        <p>
          <a class="small" href={runLink(run, "output", call.log)}>
            Whole log
          </a>
        </p>
      )}
      {!(call.failure ?? reply ?? call.result ?? call.command) && (
        <p class="muted">{call.state === "running" ? "There is no reply yet." : "There was no reply."}</p>
      )}
    </Card>
  );
}

export function Results({ step }: { step: StepDetail }) {
  const { calls, question, answer, value, wrote } = step;
  if (calls.items.length === 0 && !(question ?? value ?? wrote)) return <Empty title="There is no result" />;
  return (
    <>
      {question && answer !== null && (
        <Card title="Question and answer" padded>
          <Prose of={question.text} keepLines />
          <p class="lines">
            <span class="muted">Answered:</span> <b>{answer}</b>
          </p>
        </Card>
      )}
      {value && (
        <Card title="Value" padded>
          <JsonValue of={value} />
        </Card>
      )}
      {wrote && (
        <Card title="Wrote" padded>
          <code>{wrote}</code>
        </Card>
      )}
      {calls.items.toReversed().map((call) => (
        <CallResult key={call.number} call={call} title={titleOf(call, "Result", step)} />
      ))}
      <LeftOut count={calls.left_out} of="earlier calls" />
    </>
  );
}
