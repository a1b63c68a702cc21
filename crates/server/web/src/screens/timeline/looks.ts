import type { MarkKind, SpanKind } from "../../api/types";
import type { IconName, Tone } from "../../ui/Icon";

export const SPAN_TONES: Record<SpanKind, Tone> = {
  agent: "blue",
  command: "teal",
  prepare: "grey",
  build: "blue",
  proof: "teal",
  gate: "amber",
  review: "violet",
  compose: "grey",
  land: "green",
};

export const MARK_LOOKS: Record<MarkKind, [IconName, Tone]> = {
  landed: ["check", "green"],
  asked: ["question", "amber"],
  answered: ["info", "blue"],
  parked: ["warning", "amber"],
  rolled_back: ["back", "grey"],
  forked: ["fork", "grey"],
};
