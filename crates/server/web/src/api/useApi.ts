import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { announceChange, onChange } from "./changes";
import { address, get, Problem, type GetRoute, type Got, type Query } from "./client";
import { report } from "./report";

export interface Resource<T> {
  /** The last that was read. It stays when a later read fails, and while another page of it is read. */
  data?: T;
  problem?: Problem;
}

/** Reads a route, and again at every change, with never more than one request under way. */
export function useApi<R extends GetRoute>(route: R, ids: (string | number)[], query?: Query<R>): Resource<Got<R>> {
  const subject = address(route, ids);
  const url = address(route, ids, query ?? {});
  const [held, setHeld] = useState<Resource<Got<R>> & { subject?: string }>({});

  // A layout effect asks without waiting for the first paint.
  useLayoutEffect(() => {
    const left = new AbortController();
    let reading = false;
    let stale = false;
    const read = () => {
      stale = reading;
      if (reading) return;
      reading = true;
      get(url, left.signal)
        .then((data) => {
          if (!left.signal.aborted) setHeld({ subject, data: data as Got<R> });
        })
        .catch((error: unknown) => {
          if (left.signal.aborted) return;
          setHeld((old) => ({
            subject,
            data: old.subject === subject ? old.data : undefined,
            problem: Problem.from(error),
          }));
        })
        .finally(() => {
          reading = false;
          if (stale && !left.signal.aborted) read();
        });
    };
    read();
    const stopListening = onChange(read);
    return () => {
      stopListening();
      left.abort();
    };
  }, [subject, url]);

  return held.subject === subject ? held : {};
}

const POLL_MS = 3000;

/** For a screen that no stream of events keeps fresh. */
export function usePolling(wanted: boolean): void {
  useEffect(() => {
    if (!wanted || report) return undefined;
    const timer = setInterval(announceChange, POLL_MS);
    return () => clearInterval(timer);
  }, [wanted]);
}
