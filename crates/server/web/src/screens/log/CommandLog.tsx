import { useApi } from "../../api/useApi";
import { counted } from "../../format";
import { useRun } from "../../run";
import { Loaded } from "../../ui/Loaded";
import { Pager, usePaging } from "../../ui/Pager";
import { Empty } from "../../ui/surfaces";
import { Following } from "./Following";

/** All that a command, a check or a gate printed. */
export function CommandLog({ handle }: { handle: string }) {
  const { run } = useRun();
  const paging = usePaging("newest");
  const page = useApi("/api/runs/{run}/logs/{log}", [run, handle], { offset: paging.from, newest: paging.newest });
  return (
    <Loaded from={page}>
      {({ name, text, offset, size, next }) => (
        <>
          <div class="cluster">
            <h2 class="page-title">{name}</h2>
            <span class="small muted">{counted(size, "byte")}</span>
          </div>
          <Following label="Output" paging={paging}>
            {text ? <pre class="padded lines">{text}</pre> : <Empty title="It printed nothing" />}
          </Following>
          {(offset > 0 || next !== null) && (
            <Pager paging={paging} next={next}>
              From byte {offset.toLocaleString("en-US")}
            </Pager>
          )}
        </>
      )}
    </Loaded>
  );
}
