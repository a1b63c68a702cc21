import type { StepDetail, TranscriptEntry } from "../../api/types";
import { useApi } from "../../api/useApi";
import { duration, timeOfDay } from "../../format";
import { useRun } from "../../run";
import { Loaded } from "../../ui/Loaded";
import { Cut, JsonValue, Output } from "../../ui/Output";
import { Pager, usePaging } from "../../ui/Pager";
import { Badge } from "../../ui/State";
import { Empty } from "../../ui/surfaces";
import { Following } from "../log/Following";

const SPEAKERS: Record<TranscriptEntry["kind"], string> = {
  thinking: "Thinking",
  message: "Agent",
  tool_use: "Tool",
  tool_result: "Tool result",
  output: "Output",
  file: "File",
  notice: "Notice",
};

/** A tool's use has its `result` with it, if that is on the same page. */
function Body({ entry, result }: { entry: TranscriptEntry; result?: TranscriptEntry }) {
  const { kind, body } = entry;
  if (kind === "output") return <pre class="lines">{body.text}</pre>;
  if (kind === "message" || kind === "thinking" || kind === "notice") {
    return (
      <div class={kind === "message" ? "lines" : "lines muted"}>
        {entry.name && <b>{entry.name}: </b>}
        {body.text.trim()}
        {body.cut && <Cut />}
      </div>
    );
  }
  const { is_error: failed, duration_ms: took } = result ?? entry;
  return (
    <details class="evidence">
      <summary>
        <code class="clip grow">{entry.summary ?? entry.name}</code>
        {failed && (
          <Badge tone="red" icon="cross">
            Error
          </Badge>
        )}
        {!!took && <span class="small muted figures">{duration(took)}</span>}
      </summary>
      <div class="stack tight">
        {kind === "tool_use" ? (
          <div class="output" tabIndex={0}>
            <JsonValue of={body} />
          </div>
        ) : (
          <Output {...body} />
        )}
        {result?.body.text && <Output {...result.body} />}
      </div>
    </details>
  );
}

function Entries({ entries }: { entries: TranscriptEntry[] }) {
  const pairing = (entry: TranscriptEntry) => `${entry.call} ${entry.tool_id ?? ""}`;
  const byPairing = (kind: string) =>
    new Map(entries.filter((entry) => entry.kind === kind).map((entry) => [pairing(entry), entry]));
  const [uses, results] = [byPairing("tool_use"), byPairing("tool_result")];
  return (
    <ol class="transcript">
      {entries
        .filter((entry) => entry.kind !== "tool_result" || !uses.has(pairing(entry)))
        .map((entry) => (
          <li key={entry.seq} data-kind={entry.kind}>
            <time class="small muted figures wide-only">{timeOfDay(entry.time)}</time>
            <span class="small muted">{(entry.kind === "output" && entry.name) || SPEAKERS[entry.kind]}</span>
            <Body entry={entry} result={entry.kind === "tool_use" ? results.get(pairing(entry)) : undefined} />
          </li>
        ))}
    </ol>
  );
}

export function Transcript({ step }: { step: StepDetail }) {
  const paging = usePaging(step.state === "running" ? "newest" : "first");
  const page = useApi("/api/runs/{run}/steps/{node}/transcript", [useRun().run, step.node], {
    after: paging.from,
    newest: paging.newest,
  });
  return (
    <Loaded from={page}>
      {({ entries, total, cursor, more }) => (
        <>
          <Following label="Transcript" paging={paging}>
            {total === 0 ? (
              <Empty title={step.state === "running" ? "Nothing has been said yet" : "Nothing was said or done"} />
            ) : (
              <Entries entries={entries} />
            )}
          </Following>
          {entries.length < total && (
            <Pager paging={paging} next={more ? cursor : null}>
              {entries.length} of {total.toLocaleString("en-US")} entries
            </Pager>
          )}
        </>
      )}
    </Loaded>
  );
}
