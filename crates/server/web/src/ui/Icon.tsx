const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  check: `${RING}M5.4 8.2l1.8 1.8 3.4-3.7`,
  cross: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  ring: RING,
  running: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  skip: `${RING}M3.7 12.3l8.6-8.6`,
  question: `${RING}M6.3 6.4a1.75 1.75 0 1 1 2.6 1.5c-.6.3-.9.6-.9 1.1M8 11.3v.01`,
  paused: `${RING}M6.5 5.9v4.2M9.5 5.9v4.2`,
  stopped: `${RING}M6.2 6.2h3.6v3.6H6.2z`,
  info: `${RING}M8 7.5V11M8 5v.01`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.01",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l8 5-8 5z",
  stop: "M4 4h8v8H4z",
  fork: "M4 2.5v11M4 10.5c0-3.5 8-1 8-5.5V2.5M10 4.5l2-2 2 2",
  loop: "M2.5 7.5v-1a2 2 0 0 1 2-2h9l-2-2M13.5 8.5v1a2 2 0 0 1-2 2h-9l2 2",
  branches: "M1.5 8h4M5.5 8c3 0 2-4.5 5-4.5h4M5.5 8h9M5.5 8c3 0 2 4.5 5 4.5h4",
  lanes: "M2 4h7M6 8h8M2 12h9",
  commit: "M1.5 8h4M10.5 8h4M8 5.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5",
  script: "M4 2h5.5L12.5 5v9H4zM6.5 8h3.5M6.5 11h3.5",
  terminal: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  theme: `${RING}M8 2v12M8 5.2l2.6-2.6M8 8.8l5-4.6M8 12.4l6-5.4`,
  keyboard: "M1.5 4h13v8.5h-13zM4.5 7v.01M8 7v.01M11.5 7v.01M5.5 10h5",
  back: "M13 8H3M7 4L3 8l4 4",
};

export type IconName = keyof typeof PATHS;
export type Tone = "grey" | "green" | "blue" | "amber" | "red" | "violet" | "teal" | "accent";

export function Icon({ name, tone, label }: { name: IconName; tone?: Tone; label?: string }) {
  return (
    <svg
      class={name === "running" ? "icon running" : "icon"}
      viewBox="0 0 16 16"
      data-tone={tone}
      aria-hidden={!label}
      role="img"
      aria-label={label}
    >
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo() {
  return (
    <svg viewBox="0 0 24 24" aria-hidden="true">
      <rect width="24" height="24" rx="6" fill="#4f46e5" />
      <path d="M6 7.5h7M9 12h9M6 16.5h9" stroke="#fff" stroke-width="2.4" stroke-linecap="round" />
    </svg>
  );
}
