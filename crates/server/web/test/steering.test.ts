import assert from "node:assert/strict";
import { test } from "node:test";
import { rehearseSteps } from "./support/scenarios";
import { follow, openTab, press, projectFor, sees, seesState, visit } from "./support/visit";

test("a run is paused, resumed, stopped and forked", async (t) => {
  const project = await projectFor(t);
  const steps = [
    { id: "first", run: project.hold("first") },
    { id: "second", run: project.hold("second") },
  ];
  const run = await rehearseSteps(project, steps, [{ say: "Unused." }], "--detach");
  const { page, assertWellBehaved } = await visit(t, (await project.serve(`--run=${run}`)).url);
  const dialog = page.getByRole("dialog");

  await page.getByRole("link", { name: "first" }).waitFor();
  await press(page, "Pause");
  await seesState(page, "Pausing");
  await project.release("first");
  await seesState(page, "Paused");
  await press(page, "Resume");
  await page.getByRole("link", { name: "second" }).waitFor();

  await press(page, "Stop");
  await press(dialog, "Cancel");
  assert.equal((await project.status(run)).state, "running");
  await press(page, "Stop");
  await press(dialog, "Stop the run");
  await seesState(page, "Stopped");

  await project.release("second");
  await openTab(page, "Graph");
  await follow(page, /first/);
  await press(page, "Fork from here");
  await press(dialog, "Start the fork");
  await seesState(page, "Done");
  const fork = await project.status(page.url().split("/").at(-1));
  assert.equal(fork.forked_from, run);
  assert.equal((await project.status(run)).state, "stopped");
  assertWellBehaved();
});

test("a spent budget is resumed under a new cap", async (t) => {
  const project = await projectFor(t);
  const steps = ["first", "second"].map((id) => ({ id, agent: "Work." }));
  const run = await rehearseSteps(project, steps, [{ cost_usd: 1 }], "--max-cost=1");
  const { page, assertWellBehaved } = await visit(t, (await project.serve(`--run=${run}`)).url);

  await sees(page, "The budget is spent");
  await press(page, "Resume");
  await page.getByLabel("Cap on spend").fill("5");
  await press(page.getByRole("dialog"), "Resume");
  await seesState(page, "Done");
  await sees(page.getByRole("region", { name: "Cost" }), "$2.00 of $5.00");
  assertWellBehaved();
});

test("the keyboard alone opens a run, answers it, resumes it and goes through its screens", async (t) => {
  const project = await projectFor(t);
  const steps = [
    { id: "ship", ask: "Ship it?", choices: ["hold", "ship"] },
    { id: "why", if: "steps.ship.answer == 'ship'", ask: "Why?" },
    { id: "record", run: 'echo "because $WHY"', env: { WHY: "{{ steps.why.answer }}" } },
  ];
  const server = await project.serve();
  await rehearseSteps(project, steps, [{ say: "Unused." }]);
  const { page, assertWellBehaved } = await visit(t, server.url);
  const { keyboard } = page;
  const focused = page.locator(":focus-visible");
  const tabToLink = async (text: string) => {
    for (let presses = 0; presses < 30; presses++) {
      await keyboard.press("Tab");
      if (await page.locator("a:focus-visible", { hasText: text }).count()) return;
    }
    assert.fail(`Tab never reached ${text}`);
  };

  await sees(page, "1 question");
  await tabToLink("trial");
  await keyboard.press("Enter");
  await seesState(page, "Waiting");
  await keyboard.press("a");
  await keyboard.press("Tab");
  assert.equal(await focused.textContent(), "ship");
  assert.equal(await focused.evaluate((button) => getComputedStyle(button).outlineStyle), "solid");
  await keyboard.press("Enter");

  await sees(page, "Why?");
  await sees(page, "Answer and resume");
  await keyboard.press("a");
  // These letters are shortcuts anywhere else.
  await keyboard.type("art 2?");
  await keyboard.press("Control+Enter");
  await seesState(page, "Done");

  await keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
  await keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await keyboard.press("2");
  await page.getByRole("link", { name: /record/ }).waitFor();
  await tabToLink("record");
  await keyboard.press("Enter");
  await sees(page, "because art 2?");
  await keyboard.press("r");
  await page.getByRole("heading", { name: "Runs" }).waitFor();
  assertWellBehaved();
});
