import axe from "axe-core";
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { BOARD, boardThatAsks, CLOCK_QUESTION, rehearsePlan } from "./support/scenarios";
import { follow, openTab, press, projectFor, sees, TABS, visit } from "./support/visit";

const PHONE = { width: 375, height: 700 };

async function assertAccessible(page: Page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const violations = await page.evaluate(async () => {
    const results = await (window as unknown as { axe: typeof axe }).axe.run({
      runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"],
      resultTypes: ["violations"],
      preload: false,
    });
    return results.violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`),
    );
  });
  assert.deepEqual(violations, [], page.url());
}

async function assertFits(page: Page) {
  const overflow = await page.evaluate(
    () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
  );
  assert.ok(overflow <= 0, `${page.url()} is ${overflow} px too wide`);
}

const brightness = (page: Page) =>
  page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)?.[0]));

test("a board run's screens", async (t) => {
  const project = await projectFor(t, BOARD);
  const plan = await rehearsePlan(project);
  const run = await project.rehearse(["work"], await boardThatAsks(), "--max-cost=10", "--lanes=1");
  const server = await project.serve(`--run=${run}`);

  async function onEveryScreen(page: Page, check: (page: Page) => Promise<void>) {
    for (const tab of TABS) {
      await openTab(page, tab);
      await check(page);
    }
    const others = {
      [`runs/${run}/tasks/TASK-1`]: "Check, with the change",
      [`runs/${plan}/plans/0/1`]: "What it changed",
      [`runs/${plan}/graph`]: "researcher",
    };
    for (const [route, text] of Object.entries(others)) {
      await page.goto(`${server.origin}/#/${route}`);
      await sees(page, text);
      await check(page);
    }
    await follow(page, /scope/);
    await page.getByRole("listitem").filter({ hasText: "Who reads users?" }).waitFor();
    await check(page);
    await follow(page, "Lanework: all runs");
    await sees(page, "1 question");
    await check(page);
  }

  await t.test("fit a phone and meet WCAG AA, in the light", async (t) => {
    const { page, assertWellBehaved } = await visit(t, server.url, { viewport: PHONE, colorScheme: "light" });
    await onEveryScreen(page, async () => {
      await assertFits(page);
      await assertAccessible(page);
    });
    assert.ok((await brightness(page)) > 200);
    assertWellBehaved();
  });

  await t.test("meet WCAG AA in the system's dark, which a button overrides for good", async (t) => {
    const { page, assertWellBehaved } = await visit(t, server.url, { colorScheme: "dark" });
    await onEveryScreen(page, assertAccessible);
    assert.ok((await brightness(page)) < 40);
    await press(page, "Switch between light and dark");
    await page.reload();
    await sees(page, "1 question");
    assert.ok((await brightness(page)) > 200);
    assertWellBehaved();
  });

  await t.test("are in a report, which makes no request and has no controls", async (t) => {
    const address = await project.report(run);
    const { page, requests, assertWellBehaved } = await visit(t, address);
    await sees(page, "Report made");
    await sees(page, CLOCK_QUESTION);
    assert.equal(await page.locator("form, a[href='#/']").count(), 0);
    assert.equal(await page.getByRole("button", { name: /Resume|Answer/ }).count(), 0);
    for (const tab of TABS) {
      await openTab(page, tab);
      assert.equal(await page.getByText("This is not in this report").count(), 0, tab);
    }
    await openTab(page, "Tasks");
    await follow(page, "Accept hours");
    await sees(page.locator(".patch"), "h 3600");
    await page.goto(`${address}#/runs/${run}/steps/9999`);
    await sees(page, "This is not in this report");
    assert.deepEqual(requests, [address]);
    assertWellBehaved();
  });
});
