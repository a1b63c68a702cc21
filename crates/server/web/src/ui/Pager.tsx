import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { report } from "../api/report";

export interface Paging {
  /** Where the page starts, unless it is the `newest`, which follows what is added. */
  from: number;
  newest: boolean;
  /** The starts of the pages that led here, or none for the newest. */
  trail: number[];
  setTrail: (trail: number[]) => void;
}

export function usePaging(start: "first" | "newest"): Paging {
  const [trail, setTrail] = useState(start === "first" ? [0] : []);
  return { from: trail.at(-1) ?? 0, newest: trail.length === 0, trail, setTrail };
}

interface Props {
  paging: Paging;
  /** Where the next page starts, if there is one. */
  next: number | null;
  children?: ComponentChildren;
}

/** For something that does not fit on one page. */
export function Pager({ paging: { trail, newest, setTrail }, next, children }: Props) {
  const turn = (name: string, to: number[] | false) => (
    <button class="button" aria-disabled={!to} onClick={() => to && setTrail(to)}>
      {name}
    </button>
  );
  return (
    <div class="cluster">
      <span class="small muted">{children}</span>
      {report ? (
        <span class="push small muted">The rest is not in this report.</span>
      ) : (
        <div class="cluster tools push" role="group" aria-label="Pages">
          {turn("First", trail.length !== 1 && [0])}
          {turn("Previous", trail.length > 1 && trail.slice(0, -1))}
          {turn("Next", !newest && next !== null && [...trail, next])}
          {turn("Latest", !newest && [])}
        </div>
      )}
    </div>
  );
}
