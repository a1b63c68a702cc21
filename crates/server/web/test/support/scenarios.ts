// Rehearsed runs for the browser to look at.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { repository, type Project } from "./project";

export const BOARD = "examples/board";

export const CLOCK_QUESTION = "Should a clock of more than a day wrap round?";

/** The example board's script, in which TASK-3's builder first stops to ask, and no agent takes any time. */
export async function boardThatAsks(): Promise<string> {
  const question = `${CLOCK_QUESTION} A week of 40 hours would show as \`40:00:00\`, or as \`1d 16:00:00\`. I recommend the first, since timesheets are added up in hours.`;
  const asking = {
    step: "worker#0",
    task: "TASK-3",
    cost_usd: 0.06,
    result: { status: "blocked", summary: "The brief leaves this open.", question, check: null, tests: [] },
  };
  const script = await readFile(join(repository, BOARD, "rehearsal.yaml"), "utf8");
  const later = script.replace("step: worker#0\n    task: TASK-3", "step: worker#1\n    task: TASK-3");
  return later.replaceAll(/^ +delay: .*\n/gm, "").replace("replies:\n", `replies:\n  - ${JSON.stringify(asking)}\n`);
}

const DRAFT = `# Cache the user lookup

Each request reads its user from the database. Keep recent users in memory instead.

## Steps

1. Add \`UserCache\`, which holds **at most 10,000** users.
2. Keep entries for an hour.
3. Count hits and misses.

## Trade-offs

| Option | Reads saved | Risk |
|---|---|---|
| In process | Most | Each server has its own copy |
| Shared | Nearly all | One more service to run |
`;

export const REVISED_STEP = "Evict an entry whenever its user is written.";

/** A plan with one round that changes it, and then a clean one. */
export function rehearsePlan(project: Project): Promise<string> {
  const path = "tasks/cache/plan.md";
  const issues = [
    { severity: "major", substantive: true, text: "A user who is **suspended** can go on for an hour." },
    { severity: "minor", substantive: false, text: "The limit could be a setting." },
  ];
  const dispositions = [
    { issue: 0, accepted: true, reason: "A write now evicts its entry." },
    { issue: 1, accepted: false, reason: "Nobody has asked for one." },
  ];
  const replies = [
    { step: "scope", cost_usd: 0.1, result: { questions: ["Who reads users?", "Who writes them?"] } },
    { step: "researcher", usage: { input: 9000, output: 400 }, result: { findings: "Only the session code." } },
    { step: "planner", cost_usd: 0.2, write: { [path]: DRAFT }, say: "It is drafted.", result: { open_questions: [] } },
    { step: "arbiter#0", cost_usd: 0.25, result: { verdict: "SUBSTANTIVE ISSUES REMAIN", issues } },
    {
      step: "reviser",
      cost_usd: 0.1,
      write: { [path]: DRAFT.replace("Keep entries for an hour.", REVISED_STEP) },
      result: { dispositions },
    },
    { step: "arbiter", cost_usd: 0.25, result: { verdict: "NO SUBSTANTIVE ISSUES", issues: [] } },
  ];
  return project.rehearse(["plan", "Cache the user lookup", "--name=cache"], { replies }, "--unattended");
}

/** Runs a native workflow of these steps. */
export async function rehearseSteps(project: Project, steps: object[], replies: object[], ...flags: string[]) {
  const workflow = await project.file("workflow.json", { name: "trial", steps });
  return project.rehearse(["run", workflow], { replies }, ...flags);
}
