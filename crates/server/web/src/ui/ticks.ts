const MINUTE = 60;
const HOUR = 3600;
const TIME_STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE))
  .concat([1, 2, 3, 6, 12, 24].map((hours) => hours * HOUR));

function multiples(step: number, least: number, most: number): number[] {
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** The least of 1, 2 or 5 times a power of ten that is at least `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** Round amounts from zero to `most`, with at most `gaps` gaps between them. */
export const dollarTicks = (most: number, gaps: number) => multiples(Math.max(0.01, roundStep(most / gaps)), 0, most);

export function timeTicks(fromMs: number, toMs: number, gaps: number): number[] {
  const least = (toMs - fromMs) / 1000 / Math.max(1, gaps);
  const step = TIME_STEPS_S.find((seconds) => seconds >= least) ?? roundStep(least / 24 / HOUR) * 24 * HOUR;
  return multiples(step * 1000, fromMs, toMs);
}
