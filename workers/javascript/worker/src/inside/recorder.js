"use strict";
// Follows one job inside a test process, whatever the runner, and tells the worker of it.

const { stripVTControlCharacters } = require("node:util");
const { CallRecorder } = require("./calls");
const { saveCompileCache } = require("./compile-cache");
const { Runtime } = require("./runtime");

const clock = process.hrtime.bigint;
const MESSAGE_LIMIT = 1200;

/**
 * A failure in a few lines.
 * @param {any} error
 */
function describe(error) {
  let text;
  try {
    text = String(error?.message || error?.stack || error);
  } catch {
    text = "a value was thrown that cannot be shown";
  }
  return stripVTControlCharacters(text).trim().slice(0, MESSAGE_LIMIT) || "it failed without a message";
}

/** Returns a function that makes the names of a file's tests unique, by numbering those that repeat. */
function uniqueNames() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return (/** @type {string[]} */ titles) => {
    const name = titles.join(" > ");
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name} #${count}`;
  };
}

class Recorder {
  /** Set once no further test of the job should run. */
  stopped = false;
  /** @type {import("../job").Trace} */
  #outsideTests = { marks: [], steps: 0 };
  /** @type {Map<string, bigint>} */
  #running = new Map();
  #overlaps = false;
  /** @type {string | undefined} */
  #problem;
  #skip;
  #send;
  #outside;

  /**
   * @param {import("../job").Job} job
   * @param {(event: import("../job").JobEvent) => void} send
   * @param {ReturnType<typeof import("./outside").watchOutside>} outside
   */
  constructor(job, send, outside) {
    this.job = job;
    this.#skip = new Set(job.skip);
    this.#send = send;
    this.#outside = Object.assign(outside, { spawns: false, shares: false, ownFolders: job.ownFolders });
    this.runtime = job.watch ? new CallRecorder(job, () => outside.effects) : new Runtime(job);
    this.runtime.onLoop = () => {
      this.stopped = true;
      send({ type: "looped" });
    };
  }

  /** @param {string} name */
  wants(name) {
    return !this.stopped && !this.#skip.has(name);
  }

  get isInTest() {
    return this.#running.size > 0;
  }

  /** @param {import("../job").Trace} trace */
  countForAll({ marks, steps }) {
    this.#outsideTests = { marks: [...this.#outsideTests.marks, ...marks], steps: this.#outsideTests.steps + steps };
  }

  /** @param {string} name */
  start(name) {
    this.countForAll(this.runtime.take());
    this.#overlaps = this.#running.size > 0;
    this.#running.set(name, clock());
    this.#send({ type: "start", name });
  }

  /**
   * @param {string} name
   * @param {import("../job").TestEvent["status"]} status
   * @param {unknown} [error]
   */
  end(name, status, error) {
    const began = this.#running.get(name) ?? clock();
    this.#running.delete(name);
    // What tests reach while they run side by side cannot be told apart.
    if (this.#overlaps) this.countForAll(this.runtime.take());
    this.report({
      name,
      status,
      message: status === "failed" ? describe(error) : undefined,
      ms: Number(clock() - began) / 1e6,
      trace: this.runtime.take(),
    });
  }

  /** @param {Omit<import("../job").TestEvent, "type">} test */
  report(test) {
    this.stopped ||= test.status === "failed" && this.job.stopAtFailure;
    this.#send({ type: "test", ...test });
  }

  /**
   * Notes a failure that belongs to no test.
   * @param {unknown} error
   */
  problem(error) {
    this.#problem ??= describe(error);
  }

  /** @param {{ dirty?: boolean, spent?: boolean, leftOpen?: number, compileMs?: number }} state */
  finish(state) {
    this.countForAll(this.runtime.take());
    // Code that outlives the job keeps this runtime, and must not keep the wekufe.
    this.runtime.active = 0;
    this.runtime.onLoop = undefined;
    const { spawns, shares } = this.#outside;
    saveCompileCache();
    this.#send({
      type: "done",
      trace: this.#outsideTests,
      problem: this.#problem,
      spawns,
      hermetic: !spawns && !shares,
      ...state,
    });
  }
}

module.exports = { Recorder, describe, uniqueNames };
