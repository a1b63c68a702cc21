import assert from "node:assert/strict";
import { test } from "node:test";
import { BOARD, boardThatAsks, CLOCK_QUESTION } from "./support/scenarios";
import { follow, openTab, press, projectFor, sees, seesState, visit } from "./support/visit";

test("a live board run is followed, answered and seen to land, with no reload", async (t) => {
  const project = await projectFor(t, BOARD);
  // The gate holds TASK-1 and TASK-2 in turn, which fixes their order and keeps the run live.
  // It is a script, since a change to a file that the gate's own command names needs a security review.
  const holds = ["hours", "days"].map((name) => `if [ -e tests/${name}.sh ]; then ${project.hold(name)}; fi`);
  const gate = `sh '${await project.file("gate.sh", [...holds, "sh test.sh"].join("\n"))}'`;
  const run = await project.rehearse(["work"], await boardThatAsks(), `--gate=${gate}`, "--max-cost=10", "--detach");
  const { page, requests, assertWellBehaved } = await visit(t, (await project.serve(`--run=${run}`)).url);
  const landed = page.getByRole("region", { name: "Landed" });
  const question = page.getByRole("region", { name: "Question from TASK-3" });
  const answer = question.getByRole("textbox");

  await sees(question, CLOCK_QUESTION);
  await seesState(page, "Running");
  await sees(landed, "0 of 4");
  await sees(page, "Rehearsed");

  // What is being typed, and the focus, outlive a landing.
  await answer.fill("No: count");
  await project.release("hours");
  await sees(landed, "1 of 4");
  await page.keyboard.type(" hours");
  assert.equal(await answer.inputValue(), "No: count hours");

  await openTab(page, "Tasks");
  await sees(page.getByRole("region", { name: "Parked" }), "Needs you");
  await sees(page.getByRole("region", { name: "Pending" }), "Add up a timesheet");
  await openTab(page, "Overview");
  assert.equal(await answer.inputValue(), "No: count hours");
  await press(question, "Answer");
  await question.waitFor({ state: "detached" });

  await openTab(page, "Tasks");
  await sees(landed, "Show seconds as a clock");
  await project.release("days");
  await sees(landed, "Add up a timesheet");
  await seesState(page, "Done");
  assert.equal((await project.git("log", "--format=%(trailers:key=Task)")).match(/TASK-/g)?.length, 4);

  await follow(landed, "Show seconds as a clock");
  await sees(page, "Minutes and seconds are not padded");
  await sees(page, "clock.sh:3");
  await sees(page.locator(".patch"), "printf '%d:%02d:%02d");
  const proof = page.locator("details", { hasText: "Check, without the change" }).first();
  await proof.locator("summary").click();
  await follow(proof, "Whole log");
  await sees(page.getByRole("region", { name: "Output" }), "not '1:30:15'");

  await page.goBack();
  await follow(page, /worker/);
  await follow(page, "Prompt");
  await sees(page, "No: count hours");

  await openTab(page, "Timeline");
  await page
    .getByRole("group", { name: "Lane 1" })
    .getByRole("link", { name: /build, passed/ })
    .first()
    .waitFor();
  await page.getByRole("link", { name: /TASK-3.*review, failed/ }).waitFor();

  await openTab(page, "Spend");
  const { cost_usd } = await project.status(run);
  await page.getByRole("heading", { name: `$${cost_usd.toFixed(2)} of $10.00` }).waitFor();
  await sees(page.getByRole("list", { name: "Spend by model" }), "sonnet");

  assert.equal(requests.filter((address) => new URL(address).pathname === "/").length, 1);
  assertWellBehaved();
});
