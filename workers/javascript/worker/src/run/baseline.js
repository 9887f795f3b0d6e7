"use strict";
// Runs every test file with no wekufe, and reports what each test reached.

const { MAY_DIFFER, DIFFERS } = require("../inside/runtime");
const { cannotStart } = require("./host");
const { WHOLE_FILE, testId, namesIn, knownNames, sourcesOfSuites } = require("./suites");

/** @typedef {import("../protocol").SuiteReport} SuiteReport */
/** @typedef {import("../protocol").TestReport} TestReport */
/** @typedef {import("./program").Outcome} Outcome */

/**
 * @param {import("../job").Trace} trace
 * @param {number} siteCount
 */
function reach({ marks, steps }, siteCount) {
  /** @type {Map<number, number>} */
  const flags = new Map();
  for (const [mark, more] of marks) flags.set(mark, (flags.get(mark) ?? 0) | more);
  const reached = [...flags.keys()].filter((mark) => mark <= siteCount);
  return {
    reached,
    inert: reached.filter((key) => !((flags.get(key) ?? 0) & MAY_DIFFER)),
    changed: reached.filter((key) => (flags.get(key) ?? 0) & DIFFERS),
    entered: [...flags.keys()].filter((mark) => mark > siteCount).map((mark) => mark - siteCount - 1),
    steps,
  };
}

/**
 * @param {string} id
 * @param {import("../protocol").SuiteData} data
 * @param {Outcome} outcome
 * @param {{ siteCount: number, whole: boolean, sharesSetup?: boolean, sources?: string[] }} context
 */
function reportOf(id, data, { tests: events, done, death, running, ms }, { siteCount, whole, sharesSetup, sources }) {
  const hermetic = done?.hermetic && !sharesSetup;
  /** @type {TestReport[]} */
  const tests = events.map(({ name, status, message, ms, trace }) => ({
    id: testId(id, name),
    name,
    suite: id,
    status,
    message,
    ms,
    hermetic,
    sources,
    ...reach(trace, siteCount),
  }));
  const message = death ?? done?.problem;
  if (message !== undefined) {
    const name = (death && running) || `${data.file} ${WHOLE_FILE}`;
    // The file fails with or without a wekufe, so none of its tests can judge one.
    for (const test of tests) if (test.status === "passed") test.status = "skipped";
    tests.push({ id: testId(id, WHOLE_FILE), name, suite: id, status: "failed", message, ms: 0 });
  } else if (tests.length === 0 && whole) {
    // For node:test, a script that ends without an error is a test that passes.
    tests.push({ id: testId(id, WHOLE_FILE), name: data.file, suite: id, status: "passed", ms: 0, hermetic });
  }
  const { reached, inert, entered, steps } = reach(done?.trace ?? { marks: [], steps: 0 }, siteCount);
  const overhead = Math.max(0, ms - (done?.compileMs ?? 0) - tests.reduce((sum, test) => sum + test.ms, 0));
  const seen = { spawns: done?.spawns, leftOpen: done?.leftOpen };
  /** @type {SuiteReport} */
  const suite = { id, overhead_ms: overhead, reached, inert, entered, steps, whole, data: { ...data, ...seen } };
  return { suite, tests };
}

/**
 * Runs a file in a process that holds nothing from another.
 * @param {import("./program").Program} program
 * @param {import("../protocol").SuiteData} data
 * @param {string} runner
 */
async function runFile(program, data, runner) {
  const run = (/** @type {boolean} */ inNewProcess) =>
    program.run({ ...data, spawns: true }, { active: 0, skip: [], stopAtFailure: false, inNewProcess });
  const outcome = await run(program.mayHoldOthersState(data, -1));
  const isRed = outcome.done?.problem !== undefined || outcome.tests.some(({ status }) => status === "failed");
  return isRed && !outcome.isFirst && runner === "vitest" ? { ...(await run(true)), hostMarks: outcome.hostMarks } : outcome;
}

/**
 * @param {import("./program").Program} program
 * @param {import("../project/packages").Tested[]} packages
 * @param {import("./suites").Listed[]} suites
 * @param {{ tree: string, cache: string, siteCount: number, skip: string[], progress: (message: string) => void }} context
 */
async function runBaseline(program, packages, suites, { tree, cache, siteCount, skip, progress }) {
  /** @type {{ suite: SuiteReport, tests: TestReport[] }[]} */
  const reports = [];
  /** @type {Set<number>} */
  const hostMarks = new Set();
  const sourcesOf = sourcesOfSuites(tree, suites);
  let loadError;
  for (const tested of packages) {
    const { sharesSetup } = await program.start(tested.dir);
    const whole = tested.command.runner === "node";
    for (const suite of suites.filter(({ data }) => data.dir === tested.dir)) {
      const [names, skipped] = [knownNames({ tree, cache }, suite), namesIn(suite.id, skip)];
      if (names.areAllAmong(skipped)) continue;
      progress(`running ${suite.data.file}`);
      // The whole file runs, since one of its tests may fill a cache for the next.
      const outcome = await runFile(program, suite.data, tested.command.runner);
      for (const mark of outcome.hostMarks) hostMarks.add(mark);
      for (const mark of hostMarks) outcome.done?.trace.marks.push([mark, MAY_DIFFER]);
      const failure = outcome.death ?? outcome.done?.problem;
      if (failure && outcome.tests.length === 0)
        loadError ??= cannotStart(tested, `${suite.data.file} does not load: ${failure}`);

      const report = reportOf(suite.id, suite.data, outcome, { siteCount, whole, sharesSetup, sources: sourcesOf(suite) });
      names.add(
        namesIn(
          suite.id,
          report.tests.filter(({ status }) => status === "passed").map(({ id }) => id),
        ),
      );
      const tests = report.tests.filter(({ id }) => !skipped.includes(namesIn(suite.id, [id])[0]));
      if (tests.length > 0) reports.push({ ...report, tests });
    }
  }
  const noneLoads = reports.every(({ tests }) => tests.every(({ id, status }) => id.endsWith(WHOLE_FILE) && status === "failed"));
  if (loadError && noneLoads && skip.length === 0) throw loadError;
  return { reports, hostMarks: [...hostMarks] };
}

module.exports = { runBaseline };
