import { useState } from "preact/hooks";
import type { SpendPoint } from "../../api/types";
import { dollars, duration } from "../../format";
import { dollarTicks, timeTicks } from "../../ui/ticks";
import { useWidth } from "../../ui/useWidth";

const MARGIN = { top: 10, right: 8, bottom: 22, left: 48 };
/** A cap this many times the spend would flatten the line, so it is left off the chart. */
const FURTHEST_CAP = 12;

interface Props {
  series: SpendPoint[];
  cap: number | null;
  height: number;
}

/** Spend against the time for which the run was live. */
export function SpendChart({ series, cap, height }: Props) {
  const [frame, width] = useWidth();
  const [pointed, setPointed] = useState<SpendPoint>();
  const { cost_usd: spent, elapsed_ms: elapsed } = series.at(-1) ?? { cost_usd: 0, elapsed_ms: 0 };
  const drawnCap = cap !== null && cap <= spent * FURTHEST_CAP ? cap : null;
  const most = Math.max(spent, drawnCap ?? 0, 0.01) * 1.08;
  const [right, floor] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (ms: number) => MARGIN.left + ((right - MARGIN.left) * ms) / Math.max(1, elapsed);
  const y = (usd: number) => floor - ((floor - MARGIN.top) * usd) / most;
  const line = `M${x(0)} ${floor}${series.map((point) => `H${x(point.elapsed_ms)}V${y(point.cost_usd)}`).join("")}`;
  const marked = pointed ?? series.at(-1);
  const summary = `${dollars(spent)} spent over ${duration(elapsed)}${cap === null ? "" : `, of a cap of ${dollars(cap)}`}`;
  return (
    <div ref={frame} class="chart" style={{ height: `${height}px` }}>
      {width > 0 && (
        <svg
          width={width}
          height={height}
          role="img"
          aria-label={summary}
          onPointerMove={({ offsetX }) => setPointed(series.findLast((point) => x(point.elapsed_ms) <= offsetX))}
          onPointerLeave={() => setPointed(undefined)}
        >
          {dollarTicks(most, height / 36).map((usd) => (
            <g key={usd}>
              <path class="rule" d={`M${MARGIN.left} ${Math.round(y(usd)) + 0.5}H${right}`} />
              <text x={MARGIN.left - 8} y={y(usd) + 4} text-anchor="end">
                {dollars(usd).replace(/\.00$/, "")}
              </text>
            </g>
          ))}
          {timeTicks(0, elapsed, (right - MARGIN.left) / 70).map((ms) => (
            <text key={ms} x={x(ms)} y={height - 4} text-anchor={x(ms) > right - 20 ? "end" : "middle"}>
              {duration(ms)}
            </text>
          ))}
          <path class="area" d={`${line}V${floor}z`} />
          <path class="line" d={line} />
          {drawnCap !== null && (
            <g class="cap">
              <path d={`M${MARGIN.left} ${y(drawnCap)}H${right}`} />
              <text x={MARGIN.left + 6} y={y(drawnCap) - 6}>
                Cap {dollars(drawnCap)}
              </text>
            </g>
          )}
          {marked && <circle cx={x(marked.elapsed_ms)} cy={y(marked.cost_usd)} r="3.5" />}
          {pointed && (
            <text
              class="reading"
              x={Math.max(x(pointed.elapsed_ms) - 8, MARGIN.left + 96)}
              y={Math.max(12, y(pointed.cost_usd) - 8)}
              text-anchor="end"
            >
              {dollars(pointed.cost_usd)} at {duration(pointed.elapsed_ms)}
            </text>
          )}
        </svg>
      )}
    </div>
  );
}
