import { useState } from "preact/hooks";
import { report } from "../../api/report";
import type { Board as BoardView, TaskCard, TaskState } from "../../api/types";
import { useApi } from "../../api/useApi";
import { capitalised, counted, sentence, shortHash } from "../../format";
import { runLink } from "../../route";
import { useRun } from "../../run";
import { Loaded, WithCode } from "../../ui/Loaded";
import { isFree, Money } from "../../ui/Money";
import { Badge, ProofBadge, StateIcon } from "../../ui/State";
import { Empty, LeftOut, Notice } from "../../ui/surfaces";

const FIRST_CARDS = 100;
const MOST_CARDS = 1000;
const STATES: TaskState[] = ["parked", "pending", "running", "queued", "landed", "skipped"];
const SHOWN_ONLY_IF_USED: TaskState[] = ["parked", "skipped"];

function Ticket({ task }: { task: TaskCard }) {
  const { run } = useRun();
  const landed = task.state === "landed";
  return (
    <li class="card ticket">
      <div class="cluster small muted">
        {task.id}
        <span class="push">{!isFree(task) && <Money of={task} />}</span>
      </div>
      <a class="cover" href={runLink(run, "tasks", task.id)}>
        {task.title}
      </a>
      {task.note && !landed && (
        <p class="small muted note">
          <WithCode text={capitalised(task.note)} />
        </p>
      )}
      <div class="cluster tools small muted">
        {task.has_question && (
          <Badge tone="amber" icon="question">
            Needs you
          </Badge>
        )}
        {task.state === "running" && task.phase && !task.has_question && (
          <Badge tone="blue">{sentence(task.phase)}</Badge>
        )}
        {landed && <ProofBadge proved={task.proved} />}
        {task.round > 1 && <Badge>Round {task.round}</Badge>}
        {task.lane !== null && <Badge>Lane {task.lane}</Badge>}
        {task.commit && <span class="mono push">{shortHash(task.commit)}</span>}
      </div>
    </li>
  );
}

function Column({ board, state }: { board: BoardView; state: TaskState }) {
  const { state: runState } = useRun();
  const tasks = board.tasks.items.filter((task) => task.state === state);
  const count = board.counts[state];
  const name = state === "running" ? "In progress" : sentence(state);
  if (count === 0 && SHOWN_ONLY_IF_USED.includes(state)) return null;
  return (
    <section class={count ? "board-column" : "board-column wide-only"} aria-label={name}>
      <h3 class="cluster tools">
        <StateIcon state={state === "running" && (runState !== "running" || !count) ? "unfinished" : state} />
        {name} <span class="muted">{count}</span>
      </h3>
      <ul class="stack tight">
        {tasks.map((task) => (
          <Ticket key={task.id} task={task} />
        ))}
      </ul>
      <LeftOut count={count - tasks.length} />
    </section>
  );
}

export function Board() {
  const [limit, setLimit] = useState(FIRST_CARDS);
  const resource = useApi("/api/runs/{run}/tasks", [useRun().run], { limit });
  return (
    <Loaded from={resource}>
      {(board) => (
        <>
          <div class="cluster">
            <h2 class="page-title">Tasks</h2>
            {board.target !== null && (
              <span class="push small muted clip">
                {counted(board.lanes, "lane")} · lands on <code>{board.target}</code>
                {board.gate && (
                  <>
                    {" "}
                    · gate <code title={board.gate}>{board.gate}</code>
                  </>
                )}
              </span>
            )}
          </div>
          {board.problems.items.map((problem) => (
            <Notice tone="amber" icon="warning">
              {problem}
            </Notice>
          ))}
          <LeftOut count={board.problems.left_out} of="more problems" />
          {board.counts.total === 0 ? (
            <div class="card">
              <Empty title="This run has no tasks">
                They come from <code>lanework work</code>, <code>team</code>, <code>plan --implement</code> or a{" "}
                <code>tasks</code> step.
              </Empty>
            </div>
          ) : (
            <div class="board">
              {STATES.map((state) => (
                <Column key={state} board={board} state={state} />
              ))}
            </div>
          )}
          {board.tasks.left_out > 0 && limit < MOST_CARDS && !report && (
            <p>
              <button class="button" onClick={() => setLimit(MOST_CARDS)}>
                Show more tasks
              </button>
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}
