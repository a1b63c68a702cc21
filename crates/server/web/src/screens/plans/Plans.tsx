import type { Plan, PlanRound } from "../../api/types";
import { useApi } from "../../api/useApi";
import { counted } from "../../format";
import { runLink } from "../../route";
import { subjectLink, useRun } from "../../run";
import { Changes, DiffSummary, LineCounts } from "../../ui/Changes";
import { Icon } from "../../ui/Icon";
import { Loaded } from "../../ui/Loaded";
import { Money } from "../../ui/Money";
import { Prose } from "../../ui/Prose";
import { Badge, Severity } from "../../ui/State";
import { Card, Empty, LeftOut, Notice, Segments } from "../../ui/surfaces";

function Ruling({ ruling }: { ruling: PlanRound["dispositions"]["items"][number] }) {
  return (
    <div class="ruling">
      <Badge tone={ruling.accepted ? "green" : "grey"} icon={ruling.accepted ? "check" : "cross"}>
        {ruling.accepted ? "Accepted" : "Rejected"}
      </Badge>
      <Prose of={ruling.reason} />
    </div>
  );
}

function Critique({ round }: { round: PlanRound }) {
  const { run } = useRun();
  const { issues, dispositions } = round;
  const agent = (node: number | null, name: string) =>
    node !== null && (
      <a class="quiet-link" href={subjectLink(run, { node })}>
        {name}
      </a>
    );
  return (
    <Card
      title={round.label}
      aside={
        <>
          {agent(round.arbiter, "Arbiter")}
          {agent(round.editor, "Author")}
          <Money of={round} />
        </>
      }
    >
      <ul class="rows">
        {round.verdict !== null && (
          <li>
            <Icon name={round.clean ? "check" : "warning"} tone={round.clean ? "green" : "amber"} />
            <b>{round.clean ? "No substantive issues" : "Substantive issues remain"}</b>
          </li>
        )}
        {issues.items.map((issue) => (
          <li>
            <div class="grow stack tight">
              <div class="ruling">
                <Severity level={issue.severity} />
                <Prose of={issue.text} />
              </div>
              {issue.disposition && <Ruling ruling={issue.disposition} />}
            </div>
          </li>
        ))}
        {dispositions.items.map((ruling) => (
          <li>
            <Ruling ruling={ruling} />
          </li>
        ))}
        {round.verdict === null && dispositions.items.length === 0 && (
          <li class="muted">No arbiter had a part in this.</li>
        )}
      </ul>
      <LeftOut count={issues.left_out + dispositions.left_out} />
    </Card>
  );
}

function Rounds({ plan, link, current }: { plan: Plan; link: (round?: number) => string; current?: PlanRound }) {
  const { items, left_out } = plan.rounds;
  return (
    <nav class="card" aria-label="Rounds">
      <ol class="rows rounds">
        <li>
          <a class="cover" href={link()} aria-current={current ? undefined : "true"}>
            The plan now
          </a>
        </li>
        {items.map((round, index) => (
          <li key={left_out + index}>
            <div class="grow">
              <a class="cover" href={link(left_out + index)} aria-current={round === current ? "true" : undefined}>
                {round.label}
              </a>
              {round.verdict !== null && (
                <p class="small muted">
                  {round.clean ? "Clean" : counted(round.issues.items.length + round.issues.left_out, "issue")}
                </p>
              )}
            </div>
            {round.diff.files.items.length > 0 && <LineCounts {...round.diff} />}
          </li>
        ))}
      </ol>
      <LeftOut count={left_out} of="earlier rounds" />
    </nav>
  );
}

function PlanView({ plan, place, round: number }: { plan: Plan; place: number; round?: number }) {
  const { run } = useRun();
  const round = number === undefined ? undefined : plan.rounds.items[number - plan.rounds.left_out];
  const text = round ? round.text : plan.text;
  const link = (to?: number) => runLink(run, "plans", ...[place, ...(to === undefined ? [] : [to])].map(String));
  return (
    <div class="plan">
      <Rounds plan={plan} link={link} current={round} />
      <div class="stack">
        {plan.note && <Notice>{plan.note}</Notice>}
        {round && <Critique round={round} />}
        {round && (
          <Card
            title="What it changed"
            aside={round.diff.files.items.length > 0 && <DiffSummary diff={round.diff} />}
            padded
          >
            <Changes diff={round.diff} />
          </Card>
        )}
        {text && (
          <Card title={round ? "The plan as it left it" : "The plan now"} aside={<code>{plan.path}</code>}>
            <div class="document">
              <Prose of={text} />
            </div>
          </Card>
        )}
      </div>
    </div>
  );
}

export function Plans({ plan: place, round }: { plan: number; round?: number }) {
  const { run } = useRun();
  const resource = useApi("/api/runs/{run}/plans", [run]);
  return (
    <Loaded from={resource}>
      {({ plans }) => {
        const plan = plans.items[place];
        const links = plans.items.map(({ path }, index) => ({
          name: path,
          href: runLink(run, "plans", String(index)),
          current: index === place,
        }));
        return (
          <>
            <h2 class="page-title">Plans</h2>
            {links.length > 1 && <Segments label="Plans" links={links} />}
            {plan ? (
              <PlanView plan={plan} place={place} round={round} />
            ) : (
              <div class="card">
                <Empty title="This run has no plan">
                  A step that writes a <code>plan.md</code>, as <code>lanework plan</code> does, puts it here with each
                  round's change.
                </Empty>
              </div>
            )}
            <LeftOut count={plans.left_out} of="more plans" />
          </>
        );
      }}
    </Loaded>
  );
}
