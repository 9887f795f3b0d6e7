"use strict";
// Loaded before a test file of node:test, and as its reporter. The process runs that one file, whole.

const { AsyncResource } = require("node:async_hooks");
const { readFileSync, writeSync } = require("node:fs");
const { observe, watchOutside } = require("./outside");
const { Recorder, describe, uniqueNames } = require("./recorder");
const { expose } = require("./runtime");

const { stringify } = JSON;
const exit = process.exit.bind(process);
const kill = process.kill.bind(process);

/** @param {import("../job").JobEvent} event */
function send(event) {
  const line = Buffer.from(`${stringify(event)}\n`);
  for (let at = 0; at < line.length;) at += writeSync(3, line, at);
  if (event.type === "looped") kill(process.pid, "SIGKILL");
}

/**
 * The reporter hears of a test only some time after it ran. This sees each start, since a test is an AsyncResource,
 * and so tells what each reached. If that changes in Node, all is counted for the whole file.
 * @param {Recorder} recorder
 */
function traceTests(recorder) {
  /** @type {Map<string, import("../job").Trace>} */
  const traces = new Map();
  /** @type {string | undefined} */
  let current;
  const settle = () => {
    const trace = recorder.runtime.take();
    const known = current === undefined ? undefined : traces.get(current);
    if (known)
      Object.assign(known, {
        marks: [...known.marks, ...trace.marks],
        steps: known.steps + trace.steps,
        calls: trace.calls && [...(known.calls ?? []), ...trace.calls],
      });
    else recorder.countForAll(trace);
  };
  observe(AsyncResource.prototype, "runInAsyncScope", (_, resource) => {
    if (!/^(Test|TestHook|Suite)$/.test(resource.constructor?.name) || !("subtests" in resource)) return;
    settle();
    const titles = [];
    for (let test = resource; test.parent; test = test.parent) titles.unshift(test.name);
    current = resource.constructor.name === "Test" ? titles.join(" > ") : undefined;
    if (current === undefined) return;
    if (!traces.has(current)) traces.set(current, { marks: [], steps: 0 });
    send({ type: "start", name: current });
  });
  return {
    /** @param {string} title */
    take(title) {
      settle();
      const trace = traces.get(title) ?? { marks: [], steps: 0 };
      traces.delete(title);
      return trace;
    },
    countRestForAll: () => traces.forEach((trace) => recorder.countForAll(trace)),
  };
}

/** @param {import("../job").Job} job */
function start(job) {
  const recorder = new Recorder(job, send, watchOutside());
  const traces = traceTests(recorder);
  expose(globalThis, recorder.runtime);
  // A test that forks would hand these options on.
  process.execArgv = process.execArgv.filter((option) => !option.includes(__filename) && !option.startsWith("--test-reporter"));
  let failures = 0;
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") === 0) recorder.problem(error);
  });
  // A listener would come before those that node:test and the tests add, which may still fail the run.
  process.emit = new Proxy(process.emit, {
    apply(emit, self, args) {
      try {
        return Reflect.apply(emit, self, args);
      } catch (error) {
        if (args[0] === "exit") recorder.problem(error);
        throw error;
      } finally {
        if (args[0] === "exit") finish();
      }
    },
  });
  const finish = () => {
    if (process.exitCode && failures === 0) recorder.problem(`the test process exited with status ${process.exitCode}`);
    traces.countRestForAll();
    recorder.finish({ spent: true });
  };

  /** @param {AsyncIterable<{ type: string, data: any }>} events */
  return async function* report(events) {
    const unique = uniqueNames();
    /** @type {string[]} */
    const titles = [];
    for await (const { type, data } of events) {
      if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
      if (type !== "test:pass" && type !== "test:fail") continue;
      const path = [...titles.slice(0, data.nesting), data.name];
      const { error, duration_ms: ms, type: kind } = data.details;
      const failed = type === "test:fail" && !data.todo;
      const failedItself = failed && error?.failureType !== "subtestsFailed";
      failures += failed ? 1 : 0;
      if (kind === "suite") {
        if (failedItself) recorder.problem(error?.cause ?? error);
        continue;
      }
      const name = unique(path);
      const trace = traces.take(path.join(" > "));
      const status = failedItself ? "failed" : data.skip || data.todo ? "skipped" : "passed";
      if (recorder.wants(name))
        recorder.report({ name, status, message: failedItself ? describe(error?.cause ?? error) : undefined, ms, trace });
      else recorder.countForAll(trace);
      if (recorder.stopped) exit(1);
    }
    yield "";
  };
}

// Node loads this in its other threads too, which see the variable gone.
const jobFile = process.env.KALKU_JOB;
delete process.env.KALKU_JOB;
if (jobFile) module.exports = start(JSON.parse(readFileSync(jobFile, "utf8")));
