// Times the dashboard's first screen for runs of about 1,000 and 100,000 journal events.
// Run it as `npm run bench`. Each sample has a server and a browser context of its own, so nothing is cached.
import type { Browser } from "playwright-core";
import type { Overview } from "../src/api/types";
import { launchBrowser } from "../test/support/browser";
import { binary, Project } from "../test/support/project";
import { rehearseSteps } from "../test/support/scenarios";

const SIZES = [1000, 100_000];
const SAMPLES = Number(process.env.SAMPLES ?? 9);
const TARGET_RATIO = 2;

const files = Object.fromEntries(Array.from({ length: 240 }, (_, index) => [`${index}.txt`, "text"]));

/** Loops of one step, with about how many events a round adds. Each file written is a tool's use and its result. */
const LOOPS = [
  { name: "activity", step: { id: "write", agent: "Write." }, eventsInARound: 493 },
  { name: "facts", step: { id: "count", value: "iteration" }, eventsInARound: 6 },
];

/** Runs in the page. Marks the frame after the one that first has the cost, which is then on the screen. */
function markFirstScreen() {
  new MutationObserver((_, observer) => {
    if (!document.querySelector("[aria-label=Cost]")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
  }).observe(document, { childList: true, subtree: true });
}

async function sample(browser: Browser, project: Project, run: string) {
  const server = await project.serve(`--run=${run}`);
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.addInitScript(markFirstScreen);
  const overview = page.waitForResponse(/\/overview$/);
  await page.goto(server.url);
  await page.waitForFunction(() => performance.getEntriesByName("drawn").length > 0);
  const ms = await page.evaluate(() => performance.getEntriesByName("drawn")[0]?.startTime ?? NaN);
  const response = await overview;
  const { cursor: events } = (await response.json()) as Overview;
  // The browser's own start is the same for every size, and could hide a server that slows down.
  const { requestStart, responseStart } = response.request().timing();
  await context.close();
  await server.stop();
  return { ms, serverMs: responseStart - requestStart, events };
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;

async function compare(browser: Browser, project: Project, { name, step, eventsInARound }: (typeof LOOPS)[number]) {
  const cases = [];
  for (const size of SIZES) {
    const steps = [{ id: "repeat", loop: Math.round(size / eventsInARound), steps: [step] }];
    cases.push({
      run: await rehearseSteps(project, steps, [{ write: files }]),
      events: 0,
      times: [] as number[],
      serverTimes: [] as number[],
    });
  }
  // The sizes take turns, so that other load on the machine falls on both.
  for (let round = 0; round < SAMPLES; round++) {
    for (const one of cases) {
      const { ms, serverMs, events } = await sample(browser, project, one.run);
      one.times.push(ms);
      one.serverTimes.push(serverMs);
      one.events = events;
    }
  }
  for (const { events, times, serverTimes } of cases) {
    const range = [Math.min(...times), Math.max(...times)].map((ms) => ms.toFixed(0)).join(" to ");
    const server = `the server's answer ${median(serverTimes).toFixed(0)} ms`;
    console.log(`${name}, ${events} events: median ${median(times).toFixed(0)} ms (${range}), ${server}`);
  }
  const [small = NaN, large = NaN] = cases.map(({ times }) => median(times));
  console.log(`${name}: ratio ${(large / small).toFixed(2)}, against a target of at most ${TARGET_RATIO}\n`);
  if (!(large / small <= TARGET_RATIO)) process.exitCode = 1;
}

console.log(`${binary}, ${SAMPLES} samples of each\n`);
const [browser, project] = await Promise.all([launchBrowser(), Project.create()]);
try {
  for (const loop of LOOPS) await compare(browser, project, loop);
} finally {
  await browser.close();
  await project.remove();
}
