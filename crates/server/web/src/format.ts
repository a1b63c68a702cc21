const dollarFormat = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const dollars = (usd: number) => (usd > 0 && usd < 0.005 ? "<$0.01" : dollarFormat.format(usd));
export const compact = (count: number) => compactFormat.format(count);
export const timeOfDay = (ms: number) => timeFormat.format(ms);
export const dateAndTime = (ms: number) => dateFormat.format(ms);
export const shortHash = (hash: string) => hash.slice(0, 7);
export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** `needs_owner` as `Needs owner`. */
export const sentence = (words: string) => capitalised(words).replaceAll("_", " ");

export function duration(ms: number): string {
  if (ms < 9950) return `${Number((ms / 1000).toFixed(ms < 100 ? 2 : 1))}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const pair = (large: number, unit: string, small: number, smallUnit: string) =>
    small ? `${large}${unit} ${small}${smallUnit}` : `${large}${unit}`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? pair(minutes, "m", seconds % 60, "s") : pair(Math.floor(minutes / 60), "h", minutes % 60, "m");
}

export function ago(ms: number, now: number): string {
  const minutes = Math.floor((now - ms) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${counted(Math.floor(minutes / 60), "hour")} ago` : dateAndTime(ms);
}

export const folderName = (path: string) => path.split("/").findLast(Boolean) ?? path;
