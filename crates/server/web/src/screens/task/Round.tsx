import type { CommandRun, Finding, Review, TaskRound } from "../../api/types";
import { duration, sentence, shortHash } from "../../format";
import { runLink } from "../../route";
import { subjectLink, useRun } from "../../run";
import { Money } from "../../ui/Money";
import { Output } from "../../ui/Output";
import { Prose } from "../../ui/Prose";
import { Badge, Severity, StateBadge, StateIcon } from "../../ui/State";
import { Card, LeftOut } from "../../ui/surfaces";

/** `good` is whether it ended as it should, which for a proof's first run is in failure. */
function Command({ title, of: command, good }: { title: string; of: CommandRun; good: boolean }) {
  const { run } = useRun();
  return (
    <li>
      <StateIcon state={good ? "done" : "failed"} />
      <details class="grow evidence" open={!good}>
        <summary>
          <b>{title}</b>
          <code class="muted clip grow">{command.command}</code>
          <span class="small muted figures">
            {command.exit === null ? "timed out" : `exit ${command.exit}`}
            {good && !command.passed && <span class="wide-only">, as it should</span>}
          </span>
        </summary>
        <div class="stack tight">
          <Output text={`$ ${command.command}\n${command.output.text}`} cut={command.output.cut} />
          <p>
            <a class="small" href={runLink(run, "output", command.log)}>
              Whole log
            </a>
          </p>
        </div>
      </details>
    </li>
  );
}

function FindingNote({ finding }: { finding: Finding }) {
  return (
    <li class="finding stack tight">
      <div class="cluster">
        <Severity level={finding.severity} />
        <b>{finding.title}</b>
        {finding.file && (
          <code class="muted">
            {finding.file}
            {finding.line !== null && `:${finding.line}`}
          </code>
        )}
        {finding.missing && <Badge tone="amber">No such file or line</Badge>}
      </div>
      <p class="lines">{finding.scenario}</p>
      {finding.quote && <Output text={finding.quote} />}
    </li>
  );
}

function Verdict({ review }: { review: Review }) {
  return (
    <li>
      <StateIcon state={review.passed ? "done" : "failed"} />
      <div class="grow stack tight">
        <div>
          <b>
            {review.role === "security" ? "Security review" : "Review"} {review.passed ? "passed" : "failed"}
          </b>
          <Prose of={review.summary} />
        </div>
        {review.findings.items.length > 0 && (
          <ul class="stack tight">
            {review.findings.items.map((finding) => (
              <FindingNote finding={finding} />
            ))}
          </ul>
        )}
        <LeftOut count={review.findings.left_out} of="more findings" />
      </div>
    </li>
  );
}

export function Round({ round, landed }: { round: TaskRound; landed: boolean }) {
  const { run } = useRun();
  const { proof, setback } = round;
  // A conflict costs no round, so one round can have gated several commits.
  const commitsAt = (stage: string) =>
    new Set(round.gates.filter((gate) => gate.stage === stage).map((gate) => gate.commit)).size;
  const gates = (inLane: boolean) =>
    round.gates
      .filter((gate) => (gate.stage === "lane") === inLane)
      .map((gate) => (
        <Command
          key={gate.log}
          title={`${sentence(gate.stage)} gate${commitsAt(gate.stage) > 1 ? ` on ${shortHash(gate.commit)}` : ""}${gate.with_base_gate ? ", with the base's gate files" : ""}`}
          of={gate}
          good={gate.passed}
        />
      ));
  const shown = [proof?.red, proof?.green, ...round.gates, ...round.review_commands];
  const toldByReview = round.reviews.some((review) => !review.passed);
  const outcome = setback ? (
    <StateBadge state="failed" label={`failed at ${setback.stage}`} />
  ) : (
    landed && <StateBadge state="landed" />
  );
  return (
    <Card title={`Round ${round.number}`} aside={outcome}>
      <ul class="rows">
        {round.agents.length > 0 && (
          <li class="cluster">
            {round.agents.map((agent) => (
              <a key={agent.node} class="button agent" href={subjectLink(run, agent)}>
                <StateIcon state={agent.state} />
                {agent.role}
                <span class="muted">
                  {agent.model} · {duration(agent.elapsed_ms)} · <Money of={agent} />
                </span>
              </a>
            ))}
          </li>
        )}
        {proof && <Command title="Check, without the change" of={proof.red} good={proof.green !== null} />}
        {proof?.green && <Command title="Check, with the change" of={proof.green} good={proof.green.passed} />}
        {gates(true)}
        {round.review_commands.map((command) => (
          <Command key={command.log} title="Review command" of={command} good={command.passed} />
        ))}
        {round.reviews.map((review) => (
          <Verdict key={review.node} review={review} />
        ))}
        {gates(false)}
        {setback?.run && !shown.some((command) => command?.log === setback.run?.log) && (
          <Command title={sentence(setback.stage)} of={setback.run} good={false} />
        )}
        {setback && !toldByReview && (
          <li>
            <StateIcon state="failed" />
            <div class="grow stack tight">
              <p class="lines">
                <b>Sent back.</b> {setback.summary}
              </p>
              {setback.output && !setback.run && <Output {...setback.output} />}
            </div>
          </li>
        )}
      </ul>
    </Card>
  );
}
