import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { rehearseSteps } from "./support/scenarios";
import { follow, openTab, projectFor, sees, visit } from "./support/visit";

const MARKUP = "<img src=x onerror=alert(1)></script><script>alert(2)</script>";
const ESCAPES = "\x1b[31mred\x1b]0;title\x07 \u202edesrever";
const LINKS = "[link](javascript:alert(3)) ![image](/pixel.png)";
/** Text to watch for, which starts with where it was put. */
const hostile = (place: string) => `${place} ${MARKUP} ${ESCAPES} ${LINKS}`;
// eslint-disable-next-line no-control-regex -- finding them is the point
const CONTROLS = /[\x07\x1b\u202e]/;

const steps = [
  { id: "speak", agent: hostile("prompt"), result: { type: "object" } },
  { id: "print", run: "cat plan.md" },
  { id: "each", forEach: [hostile("item")], steps: [{ id: "pass", run: "true" }] },
  { id: "work", tasks: { from: [{ id: "T1", title: hostile("title"), brief: hostile("brief") }], gate: "true" } },
  { id: "confirm", ask: "{{ steps.speak.text }}", choices: [hostile("choice"), "no"] },
];
const finding = {
  severity: "minor",
  file: "task.txt",
  line: 1,
  title: hostile("finding"),
  scenario: hostile("scenario"),
};
const replies = [
  { step: "speak", say: hostile("reply"), write: { "plan.md": hostile("plan") }, result: { note: hostile("result") } },
  {
    step: "worker",
    cost_usd: 0.1,
    write: { "task.txt": hostile("change") },
    result: { status: "complete", summary: hostile("summary"), check: "cat task.txt", tests: [] },
  },
  { step: "reviewer", result: { verdict: "PASS", summary: hostile("verdict"), findings: [finding] } },
];

/** Each place's markup is on the screen as text, and none of it has become anything else. */
async function assertInert(page: Page, ...places: string[]) {
  for (const place of places) await sees(page, `${place} <img src=x`);
  assert.equal(await page.locator("#app :is(img, script, iframe, [onerror], [href^=javascript])").count(), 0);
  const drawn = await page
    .locator("#app, #app [title], #app [aria-label]")
    .evaluateAll((elements) =>
      elements.flatMap((element) => [element.textContent, element.getAttribute("title"), element.ariaLabel]),
    );
  assert.doesNotMatch(drawn.join(), CONTROLS);
}

async function tour(page: Page) {
  await assertInert(page, "reply", "choice", "title");
  await sees(page, "␛[31mred␛]0;title␇ ‹U+202E›desrever");
  for (const [tab, place] of Object.entries({ Plans: "plan", Log: "reply", Spend: "title", Tasks: "title" })) {
    await openTab(page, tab);
    await assertInert(page, place);
  }
  await follow(page, /title/);
  await page.getByText("Check, with the change").click();
  await assertInert(page, "title", "brief", "summary", "verdict", "finding", "scenario", "change");
  await follow(page.locator("details[open]"), "Whole log");
  await page.getByRole("region", { name: "Output" }).waitFor();
  await assertInert(page, "change");
  await openTab(page, "Timeline");
  await assertInert(page);

  await openTab(page, "Graph");
  await assertInert(page, "item", "title");
  await follow(page, /speak/);
  await assertInert(page, "reply", "result");
  for (const [part, place] of Object.entries({ Prompt: "prompt", Transcript: "reply", Diff: "plan" })) {
    await follow(page, part);
    await sees(page.locator("[aria-current]"), part);
    await assertInert(page, place);
  }
  await openTab(page, "Graph");
  await follow(page, /print/);
  await assertInert(page, "plan");
}

test("markup and terminal escapes from agents stay text, on every screen and in a report", async (t) => {
  const project = await projectFor(t);
  const run = await rehearseSteps(project, steps, replies);

  const reported = await visit(t, await project.report(run));
  await tour(reported.page);
  reported.assertWellBehaved();

  const { page, assertWellBehaved } = await visit(t, (await project.serve()).url);
  await tour(page);

  // A choice goes back as it came, and not as it was shown.
  await openTab(page, "Overview");
  await page.getByRole("button", { name: /^choice/ }).click();
  await sees(page, "The run is done");
  await assertInert(page);
  assertWellBehaved();
});
