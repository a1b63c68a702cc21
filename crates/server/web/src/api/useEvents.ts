import { useEffect, useRef, useState } from "preact/hooks";
import { announceChange } from "./changes";
import { address, request } from "./client";
import { report } from "./report";
import { usePolling } from "./useApi";

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 3000;

/** Reads server-sent events with fetch, since EventSource cannot send the token. */
async function readEvents(response: Response, onField: (name: string, value: string) => void): Promise<void> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (partial + chunk.value).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) {
      const colon = line.indexOf(":");
      if (colon > 0) onField(line.slice(0, colon), line.slice(colon + 1).trim());
    }
  }
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return visible;
}

/** Announces a change whenever a run moves on from `cursor`. Gives false while the stream is lost. */
export function useEvents(run: string, cursor: number): boolean {
  const [connected, setConnected] = useState(true);
  const after = useRef(cursor);
  useEffect(() => {
    after.current = Math.max(after.current, cursor);
  }, [cursor]);

  // A browser has only six connections to a server, so a tab in the background gives its own back.
  const visible = useVisible();
  usePolling(!visible);

  useEffect(() => {
    if (report || !visible) return undefined;
    const left = new AbortController();
    let retry: number | undefined;
    const follow = async (wait: number) => {
      try {
        // Screens read their own lines, so the stream is asked for as few as it can give.
        const url = address("/api/runs/{run}/events", [run], { after: after.current, weight: "failure" });
        await readEvents(await request(url, { signal: left.signal }), (name, value) => {
          if (name === "id") after.current = Number(value);
          if (name !== "event" || value !== "change") return;
          wait = FIRST_RETRY_MS;
          setConnected(true);
          announceChange();
        });
      } catch {
        // However the stream ends, it is opened again.
      }
      if (left.signal.aborted) return;
      setConnected(false);
      // The reads that follow say why, such as that a new server has a new token.
      announceChange();
      retry = window.setTimeout(() => void follow(Math.min(2 * wait, LAST_RETRY_MS)), wait);
    };
    void follow(FIRST_RETRY_MS);
    return () => {
      left.abort();
      clearTimeout(retry);
    };
  }, [run, visible]);

  return connected;
}
