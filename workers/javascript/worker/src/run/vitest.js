"use strict";

const fs = require("node:fs");
const net = require("node:net");
const { once } = require("node:events");
const { channel } = require("../inside/channel");
const { startHost, stopHost, cannotStart } = require("./host");
const { followJob } = require("./process");

/** @typedef {ReturnType<typeof channel> & { pid: number, kind: string, isNew: boolean }} TestProcess */

/**
 * Files can share a test process if they have the same project and environment.
 * @param {import("../job").TestFile} test
 */
const kindOf = ({ file, project }) =>
  [project, ...(fs.readFileSync(file, "utf8").match(/@(vitest|jest)-environment.*/g) ?? [])].join("\n");

/**
 * Vitest runs its tests in a process or thread that the host starts, and that connects to the worker.
 * @param {import("../protocol").Hello} hello
 * @param {import("../project/packages").Tested} tested
 * @param {import("../job").HostOptions} options
 * @returns {import("../job").Driver}
 */
function vitestDriver(hello, tested, options) {
  const server = net.createServer().listen(options.socket);
  /** @type {import("./host").Host | undefined} */
  let host;
  /** @type {TestProcess | undefined} */
  let current;
  /** The host's word that its run, and so the last test process, has ended. @type {Promise<any>} */
  let runEnded = Promise.resolve({ type: "ended" });
  let isBusy = false;
  /** Cleared if this Vitest does not run a second file in a test process. */
  let reuses = true;

  const started = async () => (host ??= await startHost(hello, tested, options));

  const dropHost = async () => {
    await stopHost(host);
    host = undefined;
    runEnded = Promise.resolve({ type: "ended" });
  };

  const recycle = () => {
    if (current && isBusy) {
      try {
        process.kill(current.pid, "SIGKILL");
      } catch {
        // It has ended already.
      }
    }
    current?.close();
    current = undefined;
  };

  /** @param {import("../job").TestFile} test */
  const open = async (test) => {
    const kind = kindOf(test);
    if (current && (current.kind !== kind || (!reuses && !current.isNew))) recycle();
    if (current) return current;
    // A test may keep its process from ending, and Vitest may not notice one that was killed.
    const timer = setTimeout(() => host?.kill(), 2000);
    const last = await runEnded;
    clearTimeout(timer);
    if (last?.type !== "ended") await dropHost();
    const running = await started();
    const waiting = new AbortController();
    const connected = once(server, "connection", waiting).then(async ([socket]) => {
      const agent = channel(socket);
      return { ...agent, ...(await agent.receive()), kind, isNew: true };
    });
    running.send(test);
    runEnded = running.receive();
    const first = await Promise.race([connected, runEnded]);
    waiting.abort();
    if (first?.type !== "waiting") throw cannotStart(tested, first?.message || running.log() || "its test process ended at once");
    return /** @type {TestProcess} */ (current = first);
  };

  /** @type {import("../job").Driver["run"]} */
  const run = async (job, onEvent) => {
    const agent = await open(job);
    const log = host?.log;
    isBusy = true;
    agent.send(job);
    if (!agent.isNew && !(await agent.receive()) && current === agent) {
      [reuses, isBusy] = [false, false];
      return run(job, onEvent);
    }
    agent.isNew = false;
    const done = await followJob(agent, onEvent);
    isBusy = false;
    if (!done || done.spent) recycle();
    // Vitest 3 does not get over the death of a test process.
    if (!done) await dropHost();
    return done ?? { type: "died", log: `the test process died\n${log?.() ?? ""}`.trim() };
  };

  return {
    start: started,
    open: async (test) => (await open(test)).isNew,
    run,
    recycle,
    async close() {
      recycle();
      server.close();
      await stopHost(host);
    },
  };
}

module.exports = { vitestDriver };
