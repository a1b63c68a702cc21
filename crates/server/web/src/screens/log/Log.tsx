import { useState } from "preact/hooks";
import type { Weight } from "../../api/types";
import { useApi } from "../../api/useApi";
import { useRun } from "../../run";
import { Loaded } from "../../ui/Loaded";
import { Pager, usePaging } from "../../ui/Pager";
import { Empty } from "../../ui/surfaces";
import { Following } from "./Following";
import { LogLines } from "./LogLines";

const PAGE = 200;
const WEIGHTS: Weight[] = ["detail", "activity", "progress", "success", "warning", "failure"];
const LEVELS: [Weight, string][] = [
  ["detail", "Everything"],
  ["activity", "Progress and activity"],
  ["progress", "Progress"],
  ["warning", "Warnings and failures"],
];

export function Log() {
  const { run } = useRun();
  const [weight, setWeight] = useState<Weight>("activity");
  const paging = usePaging("newest");
  const page = useApi("/api/runs/{run}/log", [run], { after: paging.from, newest: paging.newest, weight, limit: PAGE });
  return (
    <>
      <div class="cluster">
        <h2 class="page-title">Log</h2>
        <select
          class="field short push"
          aria-label="What to show"
          value={weight}
          onChange={(event) => setWeight(event.currentTarget.value as Weight)}
        >
          {LEVELS.map(([level, name]) => (
            <option key={level} value={level}>
              {name}
            </option>
          ))}
        </select>
      </div>
      <Loaded from={page}>
        {({ events, cursor, more }) => {
          // A report has one page for every level.
          const lines = events.filter((line) => WEIGHTS.indexOf(line.weight) >= WEIGHTS.indexOf(weight));
          return (
            <>
              <Following label="Events" paging={paging}>
                {lines.length ? <LogLines lines={lines} /> : <Empty title="No such events" />}
              </Following>
              {(events.length >= PAGE || !paging.newest) && (
                <Pager paging={paging} next={more ? cursor : null}>
                  {paging.newest ? `The latest ${lines.length} events` : `Page ${paging.trail.length}`}
                </Pager>
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
