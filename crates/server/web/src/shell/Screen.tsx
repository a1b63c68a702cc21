import { Board } from "../screens/board/Board";
import { Graph } from "../screens/graph/Graph";
import { Log } from "../screens/log/Log";
import { CommandLog } from "../screens/log/CommandLog";
import { Overview } from "../screens/overview/Overview";
import { Plans } from "../screens/plans/Plans";
import { Spend } from "../screens/spend/Spend";
import { Step } from "../screens/step/Step";
import { Task } from "../screens/task/Task";
import { Timeline } from "../screens/timeline/Timeline";
import { Empty } from "../ui/surfaces";

export const TABS = ["overview", "graph", "tasks", "timeline", "spend", "plans", "log"];

const TAB_OF_SCREEN: Record<string, string> = { steps: "graph", output: "log" };

export const tabOf = ([name = "overview"]: string[]) => TAB_OF_SCREEN[name] ?? name;

/** What a route shows. It is the part of the address after the run's id. */
export function Screen({ route: [name = "overview", id, part] }: { route: string[] }) {
  if (name === "overview") return <Overview />;
  if (name === "graph") return <Graph node={id ? Number(id) : undefined} />;
  if (name === "tasks") return id ? <Task id={id} /> : <Board />;
  if (name === "timeline") return <Timeline />;
  if (name === "spend") return <Spend />;
  if (name === "plans") return <Plans plan={Number(id ?? 0)} round={part ? Number(part) : undefined} />;
  if (name === "log") return <Log />;
  if (name === "steps" && id) return <Step node={id} part={part} />;
  if (name === "output" && id) return <CommandLog handle={id} />;
  return <Empty title="There is no such screen">Choose one from the tabs above.</Empty>;
}
