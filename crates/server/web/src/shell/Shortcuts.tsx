import { useLayoutEffect } from "preact/hooks";
import { report } from "../api/report";
import { go } from "../route";
import { Dialog } from "../ui/Dialog";
import { toggleTheme } from "./theme";

const KEYS = [
  { keys: "1 – 7", does: "Go to a run's screens, in the order of their tabs" },
  { keys: "a", does: "Go to the first question on the screen", live: true },
  { keys: "Ctrl Enter", does: "Send a written answer", live: true },
  { keys: "r", does: "List the runs", live: true },
  { keys: "t", does: "Switch between light and dark" },
  { keys: "?", does: "Show these keys" },
];

const find = (selector: string) => document.querySelector<HTMLElement>(selector);

function isBusy(event: KeyboardEvent): boolean {
  const typing =
    event.target instanceof Element && event.target.matches("textarea, select, input:not([type=checkbox])");
  return typing || event.ctrlKey || event.metaKey || event.altKey || !!find("dialog[open]");
}

/** No shortcut changes a run. */
export function useShortcuts(setHelping: (helping: boolean) => void): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      if (isBusy(event)) return;
      if (event.key === "?") setHelping(true);
      else if (event.key === "t") toggleTheme();
      else if (event.key === "r" && !report) go("#/");
      else if (event.key === "a") find(".question :is(button, textarea)")?.focus();
      else if (/^[1-9]$/.test(event.key)) {
        const tab = find(`.tabs a:nth-child(${event.key})`);
        tab?.focus();
        tab?.click();
      } else return;
      event.preventDefault();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [setHelping]);
}

export function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="keys">
        {KEYS.filter(({ live }) => !(live && report)).map(({ keys, does }) => (
          <>
            <dt>
              <kbd>{keys}</kbd>
            </dt>
            <dd>{does}</dd>
          </>
        ))}
      </dl>
      <footer class="cluster">
        <button class="button" onClick={onClose}>
          Close
        </button>
      </footer>
    </Dialog>
  );
}
