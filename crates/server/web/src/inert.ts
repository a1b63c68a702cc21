// Every string is made harmless here, as it is drawn, so ids and choices go back to the server as they came.
import { options, type VNode } from "preact";

// eslint-disable-next-line no-control-regex -- finding them is the point
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const CONTROL_PICTURES = 0x2400;
const SPOKEN_ATTRIBUTES = ["title", "aria-label", "placeholder"];

/** Replaces control characters and bidi overrides with visible stand-ins. */
export function inert(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20
      ? String.fromCharCode(CONTROL_PICTURES + code)
      : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

export function drawAllTextInert(): void {
  options.vnode = (vnode: VNode) => {
    // The props of a text node are its text.
    const node = vnode as { props: string | number | Record<string, unknown> };
    if (typeof node.props === "string") {
      node.props = inert(node.props);
    } else if (typeof vnode.type === "string" && typeof node.props === "object") {
      for (const name of SPOKEN_ATTRIBUTES) {
        const value = node.props[name];
        if (typeof value === "string") node.props[name] = inert(value);
      }
    }
  };
}
