import type { ComponentChildren } from "preact";
import type { NodeState, RunState, TaskState } from "../api/types";
import { sentence } from "../format";
import { Icon, type IconName, type Tone } from "./Icon";

type State = RunState | NodeState | TaskState;

/** Each state has a shape as well as a colour. */
const LOOKS: Record<State, [IconName, Tone]> = {
  pending: ["ring", "grey"],
  running: ["running", "blue"],
  waiting: ["question", "amber"],
  paused: ["paused", "amber"],
  stopped: ["stopped", "amber"],
  unfinished: ["stopped", "grey"],
  queued: ["clock", "violet"],
  done: ["check", "green"],
  landed: ["check", "green"],
  failed: ["cross", "red"],
  parked: ["warning", "amber"],
  skipped: ["skip", "grey"],
};

export const toneOf = (state: State) => LOOKS[state][1];

export function StateIcon({ state }: { state: State }) {
  const [icon, tone] = LOOKS[state];
  return <Icon name={icon} tone={tone} label={sentence(state)} />;
}

export function StateBadge({ state, label }: { state: State; label?: string | null }) {
  const [icon, tone] = LOOKS[state];
  return (
    <Badge tone={tone} icon={icon}>
      {sentence(label ?? state)}
    </Badge>
  );
}

interface BadgeProps {
  tone?: Tone;
  icon?: IconName;
  title?: string;
  children: ComponentChildren;
}

export function Badge({ tone = "grey", icon, title, children }: BadgeProps) {
  return (
    <span class="badge" data-tone={tone} title={title}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  );
}

export const Rehearsed = () => (
  <Badge tone="violet" icon="script" title="No agent ran, and the costs are the script's">
    Rehearsed
  </Badge>
);

export const ProofBadge = ({ proved }: { proved: boolean }) =>
  proved ? (
    <Badge tone="green" title="Its check failed without the change and passed with it">
      Proved
    </Badge>
  ) : (
    <Badge tone="amber" title="No check showed that the change is needed">
      Unproven
    </Badge>
  );

export const Severity = ({ level }: { level: string }) => (
  <Badge tone={level === "critical" || level === "major" ? "red" : "grey"}>{sentence(level)}</Badge>
);
