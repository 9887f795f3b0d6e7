"use strict";
// Stands in for jest-circus as Jest's `testRunner`, to choose the tests of a file and follow them.

const { uniqueNames } = require("./recorder");

/** Set by the host, since Jest loads this module by its path. */
const state = { circus: "", failures: 0, recorder: /** @type {import("./recorder").Recorder | undefined} */ (undefined) };

/**
 * @param {any} block
 * @param {string[]} titles
 * @returns {[any, string[]][]} Each test below a describe block, with its titles.
 */
const testsOf = (block, titles) =>
  block.children.flatMap((/** @type {any} */ child) =>
    child.children ? testsOf(child, [...titles, child.name]) : [[child, [...titles, child.name]]],
  );

/**
 * @param {import("./recorder").Recorder} recorder
 * @param {any} global The tests' own.
 * @returns {(event: any, run: any) => void}
 */
function follow(recorder, global) {
  /** @type {Map<any, string>} */
  let names = new Map();
  /** @type {Set<unknown>} */
  const leftOut = new Set();
  let isConcurrent = false;
  const leaveOutUnwanted = (/** @type {any} */ test) => {
    if (recorder.wants(names.get(test) ?? "")) return;
    leftOut.add(test);
    test.mode = "skip";
  };
  return ({ name: event, test }, run) => {
    const name = names.get(test) ?? "";
    if (event === "run_start") {
      const unique = uniqueNames();
      names = new Map(testsOf(run.rootDescribeBlock, []).map(([found, titles]) => [found, unique(titles)]));
      isConcurrent = [...names.keys()].some(({ concurrent }) => concurrent);
      for (const found of names.keys()) leaveOutUnwanted(found);
    } else if (event === "test_start") {
      leaveOutUnwanted(test);
    } else if (event === "test_started") {
      recorder.start(name);
    } else if ((event === "test_skip" || event === "test_todo") && !leftOut.has(test)) {
      recorder.end(name, "skipped");
    } else if (event === "test_done") {
      const [error] = test.errors;
      if (error && test.invocations <= Number(global[Symbol.for("RETRY_TIMES")])) return;
      // Jest 29 starts concurrent tests before it tells of them.
      if (isConcurrent) recorder.countForAll(recorder.runtime.take());
      state.failures += error ? 1 : 0;
      recorder.end(name, error ? "failed" : "passed", Array.isArray(error) ? (error[0] ?? error[1]) : error);
    }
  };
}

/** @param {any[]} args */
function runFile(...args) {
  const environment = args[2];
  const own = environment.handleTestEvent?.bind(environment);
  const ours = state.recorder && follow(state.recorder, environment.global);
  state.failures = 0;
  environment.handleTestEvent = (/** @type {unknown} */ event, /** @type {unknown} */ run) => {
    ours?.(event, run);
    return own?.(event, run);
  };
  const circus = require(state.circus);
  return (circus.default ?? circus)(...args);
}

module.exports = Object.assign(runFile, { state });
