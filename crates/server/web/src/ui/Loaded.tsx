import type { ComponentChildren } from "preact";
import { announceChange } from "../api/changes";
import type { Problem } from "../api/client";
import type { Resource } from "../api/useApi";
import { capitalised } from "../format";
import { Empty, Notice } from "./surfaces";

/** Text in which the server marks commands with backticks. */
export const WithCode = ({ text }: { text: string }) => (
  <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>
);

export function ProblemNotice({ problem, retry }: { problem?: Problem; retry?: boolean }) {
  if (!problem) return null;
  return (
    <Notice tone="red" icon="warning" role="alert">
      <div class="cluster">
        <div class="grow lines">
          <b>
            <WithCode text={capitalised(problem.message)} />
          </b>
          {problem.fix && (
            <p>
              <WithCode text={capitalised(problem.fix)} />
            </p>
          )}
        </div>
        {retry && (
          <button class="button" onClick={announceChange}>
            Try again
          </button>
        )}
      </div>
    </Notice>
  );
}

export const NeedsToken = () => (
  <div class="card" role="alert">
    <Empty title="This page needs the dashboard's token">
      Open the whole address that <code>lanework ui</code> printed, with its <code>#token=…</code>. The token changes
      each time that the server starts.
    </Empty>
  </div>
);

/** Draws a resource, or else that it is on its way, or why it is not. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (data: T) => ComponentChildren }) {
  const { data, problem } = from;
  if (data !== undefined) {
    // The run's shell tells of a server that is gone, once for the whole page.
    return (
      <>
        {problem?.kind === "refused" && <ProblemNotice problem={problem} retry />}
        {children(data)}
      </>
    );
  }
  if (!problem) return <div class="skeleton" role="status" aria-label="Loading" />;
  if (problem.kind === "unauthorised") return <NeedsToken />;
  if (problem.kind === "unreported") {
    return (
      <Empty title={problem.message}>
        <code>lanework ui</code> shows the whole run.
      </Empty>
    );
  }
  return <ProblemNotice problem={problem} retry />;
}
