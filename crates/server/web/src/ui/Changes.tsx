import type { Diff, FileDiff } from "../api/types";
import { counted } from "../format";
import { Badge } from "./State";
import { Empty, LeftOut } from "./surfaces";

/** Files of more lines than this start folded. */
const MOST_LINES_OPEN = 300;
const LINES = { added: ["+", "green"], removed: ["−", "red"], context: [" ", undefined] } as const;

export const LineCounts = ({ added, removed }: { added: number; removed: number }) => (
  <span class="mono figures">
    <span class="toned" data-tone="green">
      +{added}
    </span>{" "}
    <span class="toned" data-tone="red">
      −{removed}
    </span>
  </span>
);

function Patch({ file }: { file: FileDiff }) {
  return (
    <details class="patch" open={file.added + file.removed <= MOST_LINES_OPEN}>
      <summary>
        <code>{file.old_path ? `${file.old_path} → ${file.path}` : file.path}</code>
        {file.binary ? <Badge>binary</Badge> : <LineCounts {...file} />}
        {file.change !== "modified" && <span class="small muted">{file.change}</span>}
      </summary>
      {file.hunks.map((hunk) => (
        <div key={hunk.header}>
          <div class="patch-line" data-tone="grey">
            <span />
            <span />
            <span />
            <span>{hunk.header}</span>
          </div>
          {hunk.lines.map((line) => (
            <div class="patch-line" data-tone={LINES[line.kind][1]}>
              <span>{line.old}</span>
              <span>{line.new}</span>
              <span>{LINES[line.kind][0]}</span>
              <span>{line.text}</span>
            </div>
          ))}
        </div>
      ))}
      <LeftOut count={file.lines_left_out} of="more lines" />
    </details>
  );
}

export const DiffSummary = ({ diff }: { diff: Diff }) => (
  <span>
    {counted(diff.files.items.length + diff.files.left_out, "file")} <LineCounts {...diff} />
  </span>
);

export function Changes({ diff }: { diff: Diff }) {
  if (diff.files.items.length === 0) return <Empty title={diff.note ? "No diff" : "No changes"}>{diff.note}</Empty>;
  return (
    <div class="stack tight">
      {diff.files.items.map((file) => (
        <Patch key={file.path} file={file} />
      ))}
      <LeftOut count={diff.files.left_out} of="more files" />
    </div>
  );
}
