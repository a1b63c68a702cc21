import assert from "node:assert/strict";
import { after, type TestContext } from "node:test";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { launchBrowser } from "./browser";
import { PATIENCE_MS, Project } from "./project";

let browser: Promise<Browser> | undefined;
after(async () => (await browser)?.close());

/** A project that is removed when the test ends. */
export async function projectFor(t: TestContext, source?: string): Promise<Project> {
  const project = await Project.create(source);
  t.after(() => project.remove());
  return project;
}

export interface Visit {
  page: Page;
  /** The address of each request so far. */
  requests: string[];
  /** Fails on any policy violation, script error, alert or request to another origin, and on console errors that were not `expected`. */
  assertWellBehaved: (expected?: RegExp) => void;
}

export async function visit(t: TestContext, url: string, options: BrowserContextOptions = {}): Promise<Visit> {
  browser ??= launchBrowser();
  const context = await (await browser).newContext({ reducedMotion: "reduce", ...options });
  t.after(() => context.close());
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();

  const requests: string[] = [];
  const complaints: string[] = [];
  // Chromium reports each violation of the content security policy as a console error.
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(`thrown: ${error.message}`));
  page.on("dialog", (dialog) => {
    complaints.push(`alert: ${dialog.message()}`);
    void dialog.dismiss();
  });
  context.on("request", (request) => requests.push(request.url()));
  await page.goto(url);

  const assertWellBehaved = (expected?: RegExp) => {
    assert.deepEqual(
      complaints.filter((complaint) => !expected?.test(complaint)),
      [],
    );
    assert.deepEqual(
      requests.filter((address) => new URL(address).origin !== new URL(url).origin),
      [],
    );
  };
  return { page, requests, assertWellBehaved };
}

/** Waits until something with this text is shown. */
export const sees = (within: Page | Locator, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

export const seesState = (page: Page, state: string) =>
  sees(page.getByRole("status", { name: "State of the run" }), state);

export const follow = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("link", { name }).first().click();

export const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).click();

export async function openTab(page: Page, name: string): Promise<void> {
  const tabs = page.getByRole("navigation", { name: "Screens" });
  await follow(tabs, name);
  await sees(tabs.locator("[aria-current]"), name);
  await page.getByRole("status", { name: "Loading" }).waitFor({ state: "detached" });
}

export const TABS = ["Overview", "Graph", "Tasks", "Timeline", "Spend", "Plans", "Log"];
