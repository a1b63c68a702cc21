// A scratch project with a state folder of its own, driven through the real binary.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import type { Status } from "../../src/api/types";

export const repository = resolve(import.meta.dirname, "../../../../..");
export const binary = resolve(repository, process.env.LANEWORK_BIN ?? "target/debug/lanework");
export const PATIENCE_MS = 60_000;

const NEEDS_A_PERSON = 3;
const run = promisify(execFile);

export interface Server {
  /** As printed, with the token. */
  url: string;
  origin: string;
  stop(): Promise<void>;
}

export class Project {
  private readonly servers: Server[] = [];
  readonly folder: string;
  private readonly env: NodeJS.ProcessEnv;

  private constructor(readonly scratch: string) {
    this.folder = join(scratch, "project");
    this.env = {
      PATH: process.env.PATH,
      HOME: join(scratch, "home"),
      LANEWORK_HOME: join(scratch, "state"),
      LANEWORK_WEB_ASSETS: process.env.LANEWORK_WEB_ASSETS,
      GIT_CONFIG_NOSYSTEM: "1",
    };
  }

  /** A git repository that starts as a copy of `source`, a folder of this repository. */
  static async create(source?: string): Promise<Project> {
    const project = new Project(await mkdtemp(join(tmpdir(), "lanework-web-")));
    await mkdir(project.folder);
    await mkdir(join(project.scratch, "home"));
    if (source) await cp(join(repository, source), project.folder, { recursive: true });
    await project.git("init", "--initial-branch=main");
    await project.git("config", "user.name", "Rehearsal");
    await project.git("config", "user.email", "rehearsal@example.com");
    await project.git("add", ".");
    await project.git("commit", "--allow-empty", "--message=Start");
    return project;
  }

  async git(...args: string[]): Promise<string> {
    return (await run("git", args, { cwd: this.folder, env: this.env })).stdout;
  }

  async lanework(...args: string[]): Promise<string> {
    try {
      return (await run(binary, args, { cwd: this.folder, env: this.env, maxBuffer: 2 ** 28 })).stdout;
    } catch (error) {
      const { code, stdout } = error as { code: unknown; stdout: string };
      if (code === NEEDS_A_PERSON) return stdout;
      throw error;
    }
  }

  /** Writes a file beside the project, as JSON unless it is text, and gives its path. */
  async file(name: string, content: unknown): Promise<string> {
    const path = join(this.scratch, name);
    await writeFile(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }

  /** Starts a run with scripted agents, and gives its id. */
  async rehearse(command: string[], script: unknown, ...flags: string[]): Promise<string> {
    const path = await this.file("script.yaml", script);
    await this.lanework(...command, `--rehearse=${path}`, "--sandbox=off", "--yes", "--start-new", ...flags);
    return (await this.status()).run;
  }

  /** A shell command that ends once `release` is called with the same name. */
  hold(name: string): string {
    return `until [ -e '${join(this.scratch, name)}' ]; do sleep 0.1; done`;
  }

  async release(name: string): Promise<void> {
    await this.file(name, "");
  }

  async status(id?: string): Promise<Status> {
    return JSON.parse(await this.lanework("status", "--json", ...(id ? [`--run=${id}`] : []))) as Status;
  }

  /** Writes a run's report, and gives its address. */
  async report(id: string): Promise<string> {
    const path = join(this.scratch, `${id}.html`);
    await this.lanework("report", `--run=${id}`, `--output=${path}`);
    return pathToFileURL(path).href;
  }

  async serve(...flags: string[]): Promise<Server> {
    const child = spawn(binary, ["ui", "--no-open", ...flags], { cwd: this.folder, env: this.env });
    const exited = once(child, "exit");
    let complaint = "";
    child.stderr.on("data", (chunk: Buffer) => (complaint += chunk.toString()));
    for await (const url of createInterface(child.stdout)) {
      const stop = async () => {
        child.kill();
        await exited;
      };
      const server = { url, origin: new URL(url).origin, stop };
      this.servers.push(server);
      return server;
    }
    throw new Error(`lanework ui printed no address: ${complaint}`);
  }

  async remove(): Promise<void> {
    await Promise.all(this.servers.map((server) => server.stop()));
    for (;;) {
      const runs = JSON.parse(await this.lanework("runs", "--all", "--json")) as Status[];
      const live = runs.find((status) => status.state === "running");
      if (!live) break;
      // It may end by itself first, which `stop` calls an error.
      await this.lanework("stop", `--run=${live.run}`).catch(() => sleep(100));
    }
    await rm(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
