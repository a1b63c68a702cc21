import type { Cost } from "../api/types";
import { dollars } from "../format";

export const isFree = (cost: Cost) => cost.cost_usd === 0 && !cost.cost_unknown;

/** What is uncertain about a cost, if anything. */
export function caveat({ cost_estimated_usd, cost_unknown }: Cost): string {
  const estimate = cost_estimated_usd > 0 ? `${dollars(cost_estimated_usd)} of this is an estimate.` : "";
  return `${estimate} ${cost_unknown ? "Some work has no known price." : ""}`.trim();
}

/** An estimate is marked, and an unknown price is never shown as zero. */
export function Money({ of: cost }: { of: Cost }) {
  const known = `${cost.cost_estimated_usd > 0 ? "~" : ""}${dollars(cost.cost_usd)}`;
  return (
    <span class="figures" title={caveat(cost) || undefined}>
      {cost.cost_unknown ? (cost.cost_usd > 0 ? `${known} + unknown` : "unknown") : known}
    </span>
  );
}
