// Tells what is on screen to read itself again: at once, and then no more than once in each interval.

const INTERVAL_MS = 400;

const listeners = new Set<() => void>();
let resting = false;
let missed = false;

export function onChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function announceChange(): void {
  missed = resting;
  if (resting) return;
  resting = true;
  for (const listener of listeners) listener();
  setTimeout(() => {
    resting = false;
    if (missed) announceChange();
  }, INTERVAL_MS);
}
