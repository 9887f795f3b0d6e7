"use strict";
// Starts the Node processes that run a package's tests.

const { spawn } = require("node:child_process");
const path = require("node:path");
const { channel } = require("../inside/channel");
const { scriptEnv } = require("../project/dependencies");

const LOG_LIMIT = 3000;

/**
 * @param {import("../protocol").Hello} hello
 * @param {import("../project/packages").Tested} tested
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 */
function startNode(hello, tested, args, env = {}) {
  const heap = hello.memory_limit_mb ? [`--max-old-space-size=${hello.memory_limit_mb + 512}`] : [];
  const child = spawn(process.execPath, [...heap, ...tested.command.nodeArgs, ...args], {
    cwd: path.join(hello.tree, tested.dir),
    // ts-node would refuse switched code for its types.
    env: {
      ...process.env,
      ...scriptEnv(hello.tree, tested.dir),
      TS_NODE_TRANSPILE_ONLY: "true",
      NODE_COMPILE_CACHE: path.join(hello.cache, "compiled"),
      ...tested.command.env,
      ...env,
    },
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  let log = "";
  child.stderr?.on("data", (chunk) => (log = (log + chunk).slice(-LOG_LIMIT)));
  /** @type {Promise<string>} */
  const ended = new Promise((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("exit", (status, signal) => resolve(signal ? `it was ended by ${signal}` : `it exited with status ${status}`));
  });
  return {
    ...channel(/** @type {import("node:stream").Duplex} */ (child.stdio[3])),
    pid: child.pid,
    ended,
    log: () => log.trim(),
    kill: () => void child.kill("SIGKILL"),
  };
}

/** @typedef {ReturnType<typeof startNode>} NodeProcess */

/**
 * Passes on the events of a job, and returns the last. That is undefined if the process went first.
 * @param {{ receive: () => Promise<any> }} from
 * @param {(event: import("../job").JobEvent) => void} onEvent
 * @returns {Promise<import("../job").DoneEvent | undefined>}
 */
async function followJob(from, onEvent) {
  for (let event; (event = await from.receive()); onEvent(event)) {
    if (event.type === "done") return event;
  }
  return undefined;
}

/**
 * @param {NodeProcess} child
 * @returns {Promise<import("../job").Death>}
 */
const deathOf = async (child) => ({ type: "died", log: `${await child.ended}\n${child.log()}`.trim() });

module.exports = { startNode, followJob, deathOf };
