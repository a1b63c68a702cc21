import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { rehearsePlan, rehearseSteps, REVISED_STEP } from "./support/scenarios";
import { follow, openTab, press, projectFor, sees, visit } from "./support/visit";

async function boxOf(page: Page, name: string, nth = 0) {
  const box = await page.locator(".face", { hasText: name }).nth(nth).boundingBox();
  assert.ok(box, `${name} is not drawn`);
  return box;
}

test("a plan is rendered, with what each round said and changed", async (t) => {
  const project = await projectFor(t);
  await rehearsePlan(project);
  const { page, assertWellBehaved } = await visit(t, (await project.serve()).url);
  await openTab(page, "Plans");
  await page.getByRole("heading", { name: "Trade-offs" }).waitFor();
  await page.getByRole("cell", { name: "One more service to run" }).waitFor();
  await sees(page.getByRole("listitem"), REVISED_STEP);

  await follow(page, "Round 1");
  await sees(page.locator("strong"), "suspended");
  await sees(page, "Nobody has asked for one.");
  const changed = await page.locator(".patch-line:is([data-tone=red], [data-tone=green])").allTextContents();
  assert.deepEqual(changed, ["8−2. Keep entries for an hour.", `8+2. ${REVISED_STEP}`]);

  await follow(page, "Round 2");
  await sees(page, "No substantive issues");
  await sees(page, "No changes");
  await follow(page, "Draft");
  await sees(page.locator(".prose"), "Keep entries for an hour.");
  assertWellBehaved();
});

test("the graph draws branches, rounds and steps that have not begun, and pages a wide fan-out", async (t) => {
  const project = await projectFor(t);
  const agent = (id: string) => ({ id, agent: "Look.", access: "read" });
  const steps = [
    { id: "both", parallel: [agent("left"), agent("right")] },
    { id: "repeat", loop: 2, steps: [agent("mend")] },
    { id: "many", forEach: "range(35) | list", steps: [{ id: "named", value: "item" }] },
    { id: "confirm", ask: "Go on?" },
    agent("later"),
  ];
  await rehearseSteps(project, steps, [{ say: "Seen." }]);
  const { page, assertWellBehaved } = await visit(t, (await project.serve()).url);
  await openTab(page, "Graph");

  const [left, right] = [await boxOf(page, "left"), await boxOf(page, "right")];
  assert.ok(left.x === right.x && left.y + left.height < right.y);
  assert.ok((await boxOf(page, "mend", 0)).y < (await boxOf(page, "mend", 1)).y);
  assert.equal(await page.locator(".edge.repeat").count(), 1);
  assert.equal(await page.locator(".edge.ahead").count(), 1);
  await page.locator(".face", { hasText: "later" }).getByRole("img", { name: "Pending" }).waitFor();
  await page.getByRole("link", { name: /Waiting confirm/ }).waitFor();

  await follow(page, "5 more");
  await sees(page, /^30 of 35$/);
  await press(page, "Next");
  await sees(page, /^5 of 35$/);
  assertWellBehaved();
});

test("an unknown price is never shown as zero", async (t) => {
  const project = await projectFor(t);
  await rehearseSteps(project, [{ id: "mystery", agent: "Work." }], [{ cost_unknown: true }]);
  const { page } = await visit(t, (await project.serve()).url);
  await sees(page.getByRole("region", { name: "Cost" }), /^unknown$/);
  for (const tab of ["Overview", "Graph", "Spend"]) {
    await openTab(page, tab);
    await sees(page, /^unknown$/);
    assert.equal(await page.getByText("$0.00").count(), 0);
  }
});

test("a live step's transcript and the log follow what it prints", async (t) => {
  const project = await projectFor(t);
  const command = ["one", "two", "three"].map((word) => `echo said "${word}"; ${project.hold(word)}`).join("; ");
  await rehearseSteps(project, [{ id: "print", run: command }], [{ say: "Unused." }], "--detach");
  const { page, assertWellBehaved } = await visit(t, (await project.serve()).url);
  await follow(page, "print");
  await sees(page, "said one");
  await project.release("one");
  await sees(page, "said two");

  await openTab(page, "Log");
  await page.getByLabel("What to show").selectOption("Everything");
  await sees(page, "said two");
  await project.release("two");
  await sees(page, "said three");
  assertWellBehaved();
});

test("a long transcript is read a page at a time", async (t) => {
  const project = await projectFor(t);
  const write = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`file-${100 + index}.txt`, "text"]));
  await rehearseSteps(project, [{ id: "author", agent: "Write." }], [{ write, say: "All are written." }]);
  const { page } = await visit(t, (await project.serve()).url);
  await openTab(page, "Graph");
  await follow(page, /author/);
  await follow(page, "Transcript");
  await sees(page, "file-100.txt");
  assert.equal(await page.getByText("All are written.").count(), 0);
  await press(page, "Next");
  await sees(page, "All are written.");
  await press(page, "Previous");
  await sees(page, "file-100.txt");
});
