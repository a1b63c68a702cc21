import { useState } from "preact/hooks";
import type { Timeline as TimelineView } from "../../api/types";
import { useApi } from "../../api/useApi";
import { dateAndTime, timeOfDay } from "../../format";
import { subjectLink, useNow, useRun } from "../../run";
import { Icon } from "../../ui/Icon";
import { Loaded, WithCode } from "../../ui/Loaded";
import { Card, Empty, LeftOut } from "../../ui/surfaces";
import { liveClock } from "./clock";
import { MARK_LOOKS } from "./looks";
import { Tracks } from "./Tracks";

const NARROWEST_MS = 500;

/** A stretch of the run, in live time and on the wall's clock. */
interface Zoom {
  from: number;
  to: number;
  wall: { from: number; to: number };
}

function Milestones({ marks }: { marks: TimelineView["marks"] }) {
  const { run } = useRun();
  return (
    <Card title="Landings and questions">
      <ol class="rows">
        {marks.items.toReversed().map((mark) => (
          <li key={`${mark.time} ${mark.kind} ${mark.node}`}>
            <Icon name={MARK_LOOKS[mark.kind][0]} tone={MARK_LOOKS[mark.kind][1]} />
            <a class="cover grow" href={subjectLink(run, mark)}>
              <WithCode text={mark.label} />
            </a>
            <time class="small muted figures" title={dateAndTime(mark.time)}>
              {timeOfDay(mark.time)}
            </time>
          </li>
        ))}
      </ol>
      <LeftOut count={marks.left_out} of="earlier" />
    </Card>
  );
}

function Zoomable({
  timeline,
  zoom,
  setZoom,
}: {
  timeline: TimelineView;
  zoom?: Zoom;
  setZoom: (zoom?: Zoom) => void;
}) {
  const now = useNow(useRun().state === "running");
  const clock = liveClock(timeline.sessions.items, now);
  const { from, to } = zoom ?? { from: 0, to: clock.length };
  const [middle, size] = [(from + to) / 2, to - from];
  const show = (centre: number, length: number) => {
    const start = Math.max(0, Math.min(centre - length / 2, clock.length - length));
    const wall = { from: clock.toWall(start), to: clock.toWall(start + length) };
    setZoom(length < clock.length ? { from: start, to: start + length, wall } : undefined);
  };
  const move = (name: string, possible: boolean, centre: number, length: number) => (
    <button class="button" aria-disabled={!possible} onClick={() => possible && show(centre, length)}>
      {name}
    </button>
  );
  return (
    <>
      <div class="cluster">
        <h2 class="page-title">Timeline</h2>
        <div class="cluster tools push" role="group" aria-label="Zoom">
          {move("Zoom in", size > NARROWEST_MS, middle, size / 2)}
          {move("Zoom out", !!zoom, middle, size * 2)}
          {move("Earlier", from > 0, middle - size / 2, size)}
          {move("Later", to < clock.length, middle + size / 2, size)}
        </div>
      </div>
      {timeline.rows.items.length === 0 && !zoom ? (
        <div class="card">
          <Empty title="Nothing has run yet">Agents, commands, gates and landings appear here as they start.</Empty>
        </div>
      ) : (
        <Tracks timeline={timeline} clock={clock} from={from} to={to} />
      )}
      <LeftOut count={timeline.rows.left_out} of="more rows" />
      {timeline.marks.items.length > 0 && <Milestones marks={timeline.marks} />}
    </>
  );
}

export function Timeline() {
  const [zoom, setZoom] = useState<Zoom>();
  const timeline = useApi("/api/runs/{run}/timeline", [useRun().run], zoom?.wall);
  return <Loaded from={timeline}>{(data) => <Zoomable timeline={data} zoom={zoom} setZoom={setZoom} />}</Loaded>;
}
