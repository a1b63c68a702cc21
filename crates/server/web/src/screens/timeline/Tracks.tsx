import { useState } from "preact/hooks";
import type { Span, Timeline } from "../../api/types";
import { duration, sentence, timeOfDay } from "../../format";
import { subjectLink, useRun } from "../../run";
import { Icon } from "../../ui/Icon";
import { timeTicks } from "../../ui/ticks";
import { useWidth } from "../../ui/useWidth";
import type { LiveClock } from "./clock";
import { MARK_LOOKS, SPAN_TONES } from "./looks";

const LEAST_LABELLED_PX = 52;
/** A narrower bar names only its task, as its colour tells the rest. */
const LEAST_FULLY_LABELLED_PX = 120;
const TICK_GAP_PX = 90;

interface Props {
  timeline: Timeline;
  clock: LiveClock;
  /** The stretch of live time that is shown. */
  from: number;
  to: number;
}

export function Tracks({ timeline: { rows, marks }, clock, from, to }: Props) {
  const { run } = useRun();
  const [ruler, width] = useWidth();
  const [pointed, setPointed] = useState("");
  const x = (live: number) => (width * (live - from)) / (to - from);
  const isShown = (live: number) => live >= from && live <= to;
  const describedAs = (words: string) => ({
    "aria-label": words,
    onPointerEnter: () => setPointed(words),
    onFocus: () => setPointed(words),
  });

  const bar = (span: Span) => {
    const start = clock.fromWall(span.start);
    const end = span.outcome === "running" ? clock.length : clock.fromWall(span.end);
    if (end < from || start > to) return null;
    const left = x(Math.max(start, from));
    const size = x(Math.min(end, to)) - left;
    const others = span.count > 1 ? ` and ${span.count - 1} more` : "";
    const byAgent = span.kind === "build" || span.kind === "review";
    return (
      <a
        key={`${span.start} ${span.kind} ${span.node}`}
        class="span"
        href={subjectLink(run, byAgent ? { node: span.node } : span)}
        data-tone={span.outcome === "failed" ? "red" : SPAN_TONES[span.kind]}
        data-outcome={span.outcome}
        style={{ left: `${left}px`, width: `${size}px` }}
        {...describedAs(
          `${span.label}${others}: ${span.kind}, ${span.outcome}, ${duration(end - start)} from ${timeOfDay(span.start)}`,
        )}
      >
        {size >= LEAST_LABELLED_PX && (
          <span class="clip">{size < LEAST_FULLY_LABELLED_PX ? (span.task ?? span.label) : span.label}</span>
        )}
      </a>
    );
  };

  const ticks = timeTicks(from, to, width / TICK_GAP_PX);
  const kinds = new Set(rows.items.flatMap((row) => row.spans.map((span) => span.kind)));
  return (
    <div class="card">
      <div class="tracks">
        <div class="track">
          <span />
          <div ref={ruler} class="ruler" aria-hidden="true">
            {ticks.map((live) => (
              <span key={live} style={{ left: `${x(live)}px` }}>
                {x(live) < width - 36 && duration(live)}
              </span>
            ))}
            {clock.resumes.filter(isShown).map((live) => (
              <span class="resumed" style={{ left: `${x(live)}px` }} />
            ))}
          </div>
        </div>
        {marks.items.length > 0 && (
          <div class="track" role="group" aria-label="Events">
            <span class="small muted">Events</span>
            <div>
              {marks.items
                .filter((mark) => isShown(clock.fromWall(mark.time)))
                .map((mark) => (
                  <a
                    key={`${mark.time} ${mark.kind} ${mark.node}`}
                    class="mark"
                    href={subjectLink(run, mark)}
                    style={{ left: `${x(clock.fromWall(mark.time))}px` }}
                    {...describedAs(`${mark.label}, at ${timeOfDay(mark.time)}`)}
                  >
                    <Icon name={MARK_LOOKS[mark.kind][0]} tone={MARK_LOOKS[mark.kind][1]} />
                  </a>
                ))}
            </div>
          </div>
        )}
        {rows.items.map((row) => (
          <div key={row.label} class="track" role="group" aria-label={row.label}>
            <span class="small muted clip">{row.label}</span>
            <div>{row.spans.map(bar)}</div>
          </div>
        ))}
      </div>
      <div class="cluster legend small muted">
        <span class="grow">{pointed || "Point at a bar, or tab to it, to see what it is."}</span>
        {[...kinds].map((kind) => (
          <span key={kind}>
            <i class="span" data-tone={SPAN_TONES[kind]} />
            {sentence(kind)}
          </span>
        ))}
        <span>
          <i class="span" data-tone="red" data-outcome="failed" />
          Failed
        </span>
        {clock.resumes.length > 0 && (
          <span>
            <i class="resumed" />
            Resumed
          </span>
        )}
      </div>
    </div>
  );
}
