import type { Spending } from "../../api/types";
import { useApi } from "../../api/useApi";
import { compact, dollars } from "../../format";
import { subjectLink, useRun } from "../../run";
import { Loaded } from "../../ui/Loaded";
import { CostMeter } from "../../ui/Meter";
import { caveat, isFree, Money } from "../../ui/Money";
import { Card, Empty, Facts, Notice } from "../../ui/surfaces";
import { ModelBars } from "./ModelBars";
import { SpendChart } from "./SpendChart";

function Parts({ spending: { parts, cost_usd } }: { spending: Spending }) {
  const { run } = useRun();
  return (
    <ul class="rows">
      {parts.map((part) => (
        <li key={`${part.kind} ${part.id}`} class="spend-part">
          <span class="grow">
            {part.node === null ? (
              part.label
            ) : (
              <a class="cover" href={subjectLink(run, part.kind === "task" ? { task: part.id } : part)}>
                {part.label}
              </a>
            )}{" "}
            <span class="small muted">{part.kind === "task" ? part.id : part.count > 1 && `× ${part.count}`}</span>
          </span>
          <CostMeter cost={part} whole={cost_usd} />
          <Money of={part} />
        </li>
      ))}
    </ul>
  );
}

function Breakdown({ spending }: { spending: Spending }) {
  const { rehearsed } = useRun();
  const { max_cost_usd: cap, cost_usd, tokens, inherited_cost_usd: inherited } = spending;
  const count = (amount: number) => amount > 0 && compact(amount);
  return (
    <>
      <div class="cluster">
        <h2 class="page-title">
          <Money of={spending} /> <span class="muted">{cap === null ? "with no cap" : `of ${dollars(cap)}`}</span>
        </h2>
        {rehearsed && (
          <span class="push small muted">Rehearsed: these are the script's costs, and nothing was paid.</span>
        )}
      </div>
      {caveat(spending) && (
        <Notice tone="amber">
          {caveat(spending)} {spending.cost_unknown && "The true cost may be higher than what is drawn here."}{" "}
          {spending.cost_estimated_usd > 0 && "Estimates are marked with ~, and hatched."}
        </Notice>
      )}
      {inherited !== null && (
        <Notice>The steps before this fork cost its parent {dollars(inherited)}, which is not counted here.</Notice>
      )}
      {isFree(spending) ? (
        <div class="card">
          <Empty title="Nothing has been spent">Costs appear as agents report them.</Empty>
        </div>
      ) : (
        <>
          {cost_usd > 0 && (
            <Card title="Over time" aside="Only while the run was live" padded>
              <SpendChart series={spending.series} cap={cap} height={260} />
            </Card>
          )}
          <div class="columns">
            <Card title="By task and step">
              <Parts spending={spending} />
            </Card>
            <Card title="By model" padded>
              <ModelBars models={spending.models} whole={cost_usd} />
              {Object.values(tokens).some(Boolean) && (
                <Facts
                  of={{
                    "Tokens in": count(tokens.input),
                    "Tokens out": count(tokens.output),
                    "Cache reads": count(tokens.cache_read),
                    "Cache writes": count(tokens.cache_write),
                  }}
                />
              )}
            </Card>
          </div>
        </>
      )}
    </>
  );
}

export function Spend() {
  const spending = useApi("/api/runs/{run}/spend", [useRun().run]);
  return <Loaded from={spending}>{(data) => <Breakdown spending={data} />}</Loaded>;
}
