import type { ModelSpend } from "../../api/types";
import { CostMeter } from "../../ui/Meter";
import { Money } from "../../ui/Money";

export function ModelBars({ models, whole }: { models: ModelSpend[]; whole: number }) {
  return (
    <ul class="model-bars" aria-label="Spend by model">
      {models.map((spend) => (
        <li key={spend.model}>
          <span class="clip">{spend.model}</span>
          <CostMeter cost={spend} whole={whole} />
          <Money of={spend} />
        </li>
      ))}
    </ul>
  );
}
