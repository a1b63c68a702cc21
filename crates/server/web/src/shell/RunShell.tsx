import { useLayoutEffect, useRef } from "preact/hooks";
import type { Problem } from "../api/client";
import { report } from "../api/report";
import type { Overview } from "../api/types";
import { useApi, usePolling } from "../api/useApi";
import { useEvents } from "../api/useEvents";
import { dateAndTime, folderName, sentence } from "../format";
import { runLink } from "../route";
import { RunContext } from "../run";
import { Controls } from "../steering/Controls";
import { Loaded, NeedsToken } from "../ui/Loaded";
import { Badge, Rehearsed, StateBadge } from "../ui/State";
import { Notice } from "../ui/surfaces";
import { focusScreen } from "./focus";
import { Guarded, Page } from "./Page";
import { Screen, TABS, tabOf } from "./Screen";

function Heading({ overview }: { overview: Overview }) {
  return (
    <>
      <h1 class="clip" title={overview.run}>
        <span class="muted place">{folderName(overview.cwd)}</span> {overview.name}
      </h1>
      <div class="cluster tools standing">
        <span class="cluster" role="status" aria-label="State of the run">
          <StateBadge state={overview.state} label={overview.halting} />
        </span>
        {overview.rehearsed && <Rehearsed />}
      </div>
    </>
  );
}

const openQuestions = ({ questions }: Overview) => questions.items.length + questions.left_out;

function Tabs({ overview, current }: { overview: Overview; current: string }) {
  const asked = openQuestions(overview);
  return (
    <nav class="tabs" aria-label="Screens">
      {TABS.map((tab) => (
        <a
          key={tab}
          href={tab === "overview" ? runLink(overview.run) : runLink(overview.run, tab)}
          aria-current={tab === current ? "page" : undefined}
        >
          {sentence(tab)}
          {tab === "overview" && asked > 0 && (
            <Badge tone="amber">
              {asked}
              <span class="unseen"> to answer</span>
            </Badge>
          )}
        </a>
      ))}
    </nav>
  );
}

function Connection({ overview, problem }: { overview: Overview; problem?: Problem }) {
  const connected = useEvents(overview.run, overview.cursor);
  if (problem?.kind === "unauthorised") return <NeedsToken />;
  if (connected) return null;
  return (
    <Notice tone="amber" icon="warning" role="alert">
      <b>Disconnected.</b> This is the last that was seen, and it will catch up once <code>lanework ui</code> answers
      again. The run is not affected.
    </Notice>
  );
}

/** A new screen starts at its top, and takes the focus if what had it is gone. */
function useArrival(place: string): void {
  const first = useRef(place);
  useLayoutEffect(() => {
    if (first.current === place) return;
    first.current = "";
    scrollTo(0, 0);
    if (document.activeElement === document.body) focusScreen();
  }, [place]);
}

export function RunShell({ run, screen }: { run: string; screen: string[] }) {
  const resource = useApi("/api/runs/{run}/overview", [run]);
  const { data: overview, problem } = resource;
  usePolling(problem?.kind === "unreachable");
  const place = screen.slice(0, 2).join("/");
  useArrival(place);
  const asked = overview ? openQuestions(overview) : 0;
  return (
    <RunContext.Provider value={overview}>
      <Page
        title={overview ? `${asked ? `(${asked}) ` : ""}${overview.name}: ${overview.state}` : "Run"}
        heading={overview && <Heading overview={overview} />}
        controls={
          report ? <span class="small muted">Report made {dateAndTime(report.made_ms)}</span> : overview && <Controls />
        }
        tabs={overview && <Tabs overview={overview} current={tabOf(screen)} />}
      >
        {overview && <Connection overview={overview} problem={problem} />}
        <Loaded from={resource}>
          {() => (
            <Guarded key={place}>
              <Screen route={screen} />
            </Guarded>
          )}
        </Loaded>
      </Page>
    </RunContext.Provider>
  );
}
