import { dateAndTime } from "../../format";
import { runLink } from "../../route";
import { useRun } from "../../run";
import { OutsideLink, Prose } from "../../ui/Prose";
import { Card, Facts } from "../../ui/surfaces";
import { LogLines } from "../log/LogLines";
import { ModelBars } from "../spend/ModelBars";
import { SpendChart } from "../spend/SpendChart";
import { LandedTasks, RunningNow } from "./lists";
import { NeedsYou } from "./NeedsYou";
import { Totals } from "./Totals";
import { isFree } from "../../ui/Money";
import { report } from "../../api/report";

/** With more rows than this on the left, the latest events go on the right, to keep the columns even. */
const MOST_ROWS_ABOVE_LATEST = 5;

function About() {
  const overview = useRun();
  const { forked_from: parent, started_at } = overview;
  const path = (text: string | null) => text && <code>{text}</code>;
  return (
    <details class="about">
      <summary class="small muted">About this run</summary>
      <div class="card padded stack">
        {overview.description && <p>{overview.description}</p>}
        <Facts
          of={{
            Run: path(overview.run),
            Started: started_at !== null && dateAndTime(started_at),
            "Forked from": parent && (report ? path(parent) : <a href={runLink(parent)}>{path(parent)}</a>),
            Workflow: path(overview.workflow),
            "Started in": path(overview.cwd),
            "Kept in": path(overview.directory),
            Closeout: path(overview.closeout),
          }}
        />
      </div>
    </details>
  );
}

/** The first screen. All of it comes from the one request that the run's shell makes. */
export function Overview() {
  const overview = useRun();
  const { run, message, pull_request, models } = overview;
  const more = (screen: string, words: string) => (
    <a class="quiet-link" href={runLink(run, screen)}>
      {words}
    </a>
  );
  const hasTasks = overview.tasks.total > 0;
  const isLeftLong = overview.landed.items.length + overview.running.items.length > MOST_ROWS_ABOVE_LATEST;
  return (
    <>
      <NeedsYou />
      <Totals />
      <div class="columns">
        <div class="stack">
          {(message ?? pull_request) && (
            <Card title="Outcome" padded>
              {message && <Prose of={message} keepLines />}
              {pull_request && (
                <p>
                  Pull request: <OutsideLink href={pull_request}>{pull_request}</OutsideLink>
                </p>
              )}
            </Card>
          )}
          {overview.state === "running" && <RunningNow />}
          {hasTasks && <LandedTasks aside={more("tasks", "All tasks")} />}
          {!isLeftLong && <Latest />}
        </div>
        <div class="stack">
          <Card title="Spend" aside={more("spend", "In detail")} padded>
            {isFree(overview) ? (
              <p class="muted">Nothing has been spent.</p>
            ) : (
              <>
                {overview.cost_usd > 0 && <SpendChart series={overview.series} cap={null} height={120} />}
                <ModelBars models={models.items} whole={overview.cost_usd} />
              </>
            )}
          </Card>
          {isLeftLong && <Latest />}
          <About />
        </div>
      </div>
    </>
  );
}

function Latest() {
  const { run, recent } = useRun();
  return (
    <Card
      title="Latest"
      aside={
        <a class="quiet-link" href={runLink(run, "log")}>
          Whole log
        </a>
      }
    >
      <LogLines lines={recent.toReversed()} brief />
    </Card>
  );
}
