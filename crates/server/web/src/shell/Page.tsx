import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { report } from "../api/report";
import { inert } from "../inert";
import { Icon, Logo } from "../ui/Icon";
import { Notice } from "../ui/surfaces";
import { focusScreen } from "./focus";
import { Shortcuts, useShortcuts } from "./Shortcuts";
import { toggleTheme } from "./theme";

interface Props {
  title: string;
  /** What follows the brand. By default, the title. */
  heading?: ComponentChildren;
  controls?: ComponentChildren;
  tabs?: ComponentChildren;
  children: ComponentChildren;
}

/** Keeps the rest of the page working if a screen cannot be drawn. */
export function Guarded({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary() as [unknown, unknown];
  if (!error) return <>{children}</>;
  return (
    <Notice tone="red" icon="warning" role="alert">
      <b>This screen could not be drawn.</b> The run is not affected. {error instanceof Error && error.message}
    </Notice>
  );
}

export function Page({ title, heading, controls, tabs, children }: Props) {
  const [helping, setHelping] = useState(false);
  useShortcuts(setHelping);
  useEffect(() => {
    document.title = inert(`${title} · Lanework`);
  }, [title]);
  const Brand = report ? "span" : "a";
  return (
    <>
      <header class="masthead">
        <div class="frame">
          <button class="button skip" onClick={focusScreen}>
            Skip to the content
          </button>
          <div class="topbar">
            <Brand class="brand" {...(!report && { href: "#/", "aria-label": "Lanework: all runs" })}>
              <Logo />
              <span class="wide-only">Lanework</span>
            </Brand>
            {heading ?? <h1>{title}</h1>}
            <div class="cluster tools controls">{controls}</div>
            <div class="tools preferences">
              <button
                class="button bare"
                aria-label="Switch between light and dark"
                title="Light or dark (t)"
                onClick={toggleTheme}
              >
                <Icon name="theme" />
              </button>
              <button
                class="button bare wide-only"
                aria-label="Keyboard shortcuts"
                title="Keyboard shortcuts (?)"
                onClick={() => setHelping(true)}
              >
                <Icon name="keyboard" />
              </button>
            </div>
          </div>
          {tabs}
        </div>
      </header>
      <main class="frame stack" tabIndex={-1}>
        {children}
      </main>
      {helping && <Shortcuts onClose={() => setHelping(false)} />}
    </>
  );
}
