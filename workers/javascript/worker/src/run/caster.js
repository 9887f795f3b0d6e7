"use strict";
// Casts wekufe in warm processes, and checks in a new one whatever an earlier run could have caused.

const { WHOLE_FILE, testId, namesIn } = require("./suites");

/** @typedef {import("../protocol").CastReply} CastReply */
/** @typedef {import("./program").Outcome} Outcome */
/** @typedef {{ report: import("../protocol").SuiteReport, tests: import("../protocol").TestReport[] }} Suite */
/** @typedef {{ suite: Suite, ids: string[] }} Part The tests of a cast that are in one file. */

/** After so many false failures in a row, a file is no longer tried in a used process. */
const STRIKES = 3;
/** How long a file may compile before the deadline starts all the same. */
const COMPILE_MS = 60_000;

/** @param {Outcome} outcome */
const failureIn = ({ tests }) => tests.find(({ status }) => status === "failed");
/** @param {Outcome} outcome */
const passes = (outcome) =>
  !outcome.looped && outcome.done !== undefined && outcome.done.problem === undefined && !failureIn(outcome);
/** @param {Outcome} outcome */
const marksOf = ({ tests, done }) =>
  [...tests, ...(done ? [done] : [])].flatMap(({ trace }) => trace.marks.map(([mark]) => mark));

class Caster {
  /** @type {Map<string, number>} */
  #strikes = new Map();
  /** The site and test of the last failure that a control bore out. */
  #checked = "";
  #aborted = false;
  #runsSinceWeighing = 0;
  #program;
  #suites;
  #siteCount;
  #reruns;
  #send;

  /**
   * @param {import("./program").Program} program
   * @param {Map<string, Suite>} suites By the id of each of their tests.
   * @param {number} siteCount
   * @param {Set<string>} reruns The packages in which a file has passed in a used process, under any caster.
   * @param {import("../protocol").Send} send
   */
  constructor(program, suites, siteCount, reruns, send) {
    this.#reruns = reruns;
    this.#program = program;
    this.#suites = suites;
    this.#siteCount = siteCount;
    this.#send = send;
  }

  abort() {
    this.#aborted = true;
    this.#program.abort();
  }

  /**
   * Reports whether a wekufe may be taken for a survivor if this cast passes. Any other is followed by one of whole files.
   * @param {import("../protocol").Cast} cast
   */
  mayBeLast({ tests, in_order }) {
    const chosen = new Set(tests);
    const isWhole = (/** @type {Suite | undefined} */ suite) =>
      suite?.tests.every(({ id, status }) => status !== "passed" || chosen.has(id));
    return Boolean(in_order) || [...new Set(tests.map((id) => this.#suites.get(id)))].every(isWhole);
  }

  /**
   * @param {import("../protocol").Cast} cast
   * @returns {Promise<CastReply>}
   */
  async cast(cast) {
    this.#aborted = false;
    /** @type {Map<Suite, Part>} */
    const bySuite = new Map();
    for (const id of cast.tests) {
      const suite = this.#suites.get(id);
      if (!suite) throw new Error(`the baseline has no test ${id}`);
      if (!bySuite.has(suite)) bySuite.set(suite, { suite, ids: [] });
      bySuite.get(suite)?.ids.push(id);
    }
    const parts = [...bySuite.values()];
    const active = cast.control ? 0 : cast.site.key;
    try {
      // A cast in order follows one that passed, so it is likely to need the new process anyway.
      const first = await this.#runParts(parts, active, cast.loop, Boolean(cast.in_order) && active > 0);
      const mayBeLast = this.mayBeLast(cast) || first.reply.missed;
      if (first.reply.status !== "passed" || active === 0 || !first.isDoubtful || !mayBeLast) return first.reply;
      return (await this.#runParts(parts, active, cast.loop, true)).reply;
    } finally {
      this.#program.restoreTree();
    }
  }

  /**
   * @param {Part[]} parts
   * @param {number} active
   * @param {import("../protocol").LoopLimit | undefined} loop
   * @param {boolean} confirms Whether to stay out of processes that hold state from runs without this wekufe.
   */
  async #runParts(parts, active, loop, confirms) {
    /** @type {Set<number>} */
    const marks = new Set();
    /** @type {string[]} */
    const ran = [];
    /** @type {string[]} */
    const skipped = [];
    let isDoubtful = false;
    /** @type {CastReply} */
    let ending = { status: "passed" };
    for (const part of parts) {
      const { data, id } = part.suite.report;
      const inNewProcess = confirms && this.#program.mayHoldOthersState(data, active);
      const outcome = await this.#runChecked(part, active, loop, inNewProcess);
      for (const mark of marksOf(outcome)) marks.add(mark);
      isDoubtful ||= Boolean(outcome.done?.dirty) && !outcome.isPure;
      const ended = new Map(outcome.tests.map(({ name, status }) => [testId(id, name), status]));
      // A test that the wekufe took away, as by emptying its table, fails nothing.
      const over = part.ids.filter((test) => ended.has(test) || passes(outcome));
      ran.push(...over);
      skipped.push(...over.filter((test) => ended.get(test) === "skipped"));
      if (passes(outcome) && !this.#aborted) continue;
      ending = this.#blame(part, outcome, over);
      if (ending.status === "failed" && ending.test && !ran.includes(ending.test)) ran.push(ending.test);
      break;
    }
    const entered = [...marks].filter((mark) => mark > this.#siteCount).map((mark) => mark - this.#siteCount - 1);
    const isTraced = ending.status === "passed" || ending.status === "failed";
    const loaded = marks.has(active);
    return {
      reply: { ...ending, ran, skipped, loaded, missed: active > 0 && !loaded, entered: isTraced ? entered : undefined },
      isDoubtful,
    };
  }

  /**
   * @param {Part} part
   * @param {Outcome} outcome
   * @param {string[]} over The tests that ran to their end.
   * @returns {CastReply}
   */
  #blame({ suite, ids }, outcome, over) {
    const asked = (/** @type {string | undefined} */ name) => ids.find((id) => id === testId(suite.report.id, name ?? ""));
    const unfinished = ids.find((id) => !over.includes(id));
    const failure = failureIn(outcome);
    const stop = {
      test: asked(outcome.running) ?? unfinished ?? ids.at(-1),
      at_start: outcome.running === undefined && outcome.tests.length === 0,
    };
    if (this.#aborted) return { status: "aborted", ...stop };
    if (failure)
      return {
        status: "failed",
        test: asked(failure.name) ?? ids[0],
        subtest: asked(failure.name) ? undefined : failure.name,
        message: failure.message,
      };
    if (outcome.looped) return { status: "looped", ...stop };
    if (!outcome.done) {
      const isOutOfMemory = /heap out of memory|ERR_WORKER_OUT_OF_MEMORY/.test(outcome.death ?? "");
      return {
        status: "crashed",
        ...stop,
        message: isOutOfMemory ? "it ran out of memory" : outcome.death,
        out_of_memory: isOutOfMemory,
      };
    }
    const isAfterTests = unfinished === undefined && !ids[0].endsWith(WHOLE_FILE);
    return { status: "failed", test: unfinished ?? ids.at(-1), teardown: isAfterTests, message: outcome.done.problem };
  }

  /**
   * Runs the tests of one file. A failure in a used process counts only if the same tests pass there without
   * the wekufe, and still reach all that they did in the baseline. Otherwise a new process decides.
   * @param {Part} part
   * @param {number} active
   * @param {import("../protocol").LoopLimit | undefined} loop
   * @param {boolean} inNewProcess
   */
  async #runChecked(part, active, loop, inNewProcess) {
    const { id, data } = part.suite.report;
    const strikes = this.#strikes.get(id) ?? 0;
    const outcome = await this.#run(part, active, loop, inNewProcess || strikes >= STRIKES);
    if (passes(outcome) && !outcome.isFirst) this.#reruns.add(data.dir);
    if (passes(outcome) || outcome.isFirst || !outcome.done || this.#aborted) return outcome;
    const failure = `${active} ${id} ${failureIn(outcome)?.name}`;
    if ((!outcome.done.dirty && this.#reruns.has(data.dir)) || failure === this.#checked) return outcome;

    if (active > 0) {
      const ranThen = new Set([outcome.running, ...outcome.tests.map(({ name }) => name)].map((name) => testId(id, name ?? "")));
      const ids = part.ids.filter((test) => ranThen.has(test));
      const control = await this.#run(
        { suite: part.suite, ids: ids.length > 0 ? ids : part.ids.slice(0, 1) },
        0,
        undefined,
        false,
      );
      if (this.#aborted) return control;
      const marks = new Set(marksOf(control));
      const usual = [part.suite.report, ...part.suite.tests.filter((test) => ids.includes(test.id))].flatMap(
        ({ reached }) => reached ?? [],
      );
      if (passes(control) && !control.isFirst && (!control.done?.dirty || usual.every((key) => marks.has(key)))) {
        this.#reruns.add(data.dir);
        this.#strikes.delete(id);
        this.#checked = failure;
        return outcome;
      }
    }
    this.#strikes.set(id, strikes + 1);
    return this.#run(part, active, loop, true);
  }

  /**
   * Runs the tests of one file, with the deadline stopped while a process starts or the file is compiled.
   * @param {Part} part
   * @param {number} active
   * @param {import("../protocol").LoopLimit | undefined} loop
   * @param {boolean} inNewProcess
   */
  async #run({ suite, ids }, active, loop, inNewProcess) {
    const chosen = new Set(ids);
    // A test that skipped itself in the baseline may not with the wekufe.
    const skip = namesIn(
      suite.report.id,
      suite.tests.filter(({ id, status }) => !chosen.has(id) && status !== "skipped").map(({ id }) => id),
    );
    /** @type {NodeJS.Timeout | undefined} */
    let compiling;
    const running = (/** @type {boolean} */ hasGrown) => {
      clearTimeout(compiling);
      compiling = undefined;
      // A process that stays grows a little with every run, which is no wekufe's doing.
      const grown = hasGrown || ++this.#runsSinceWeighing > 8;
      if (grown) this.#runsSinceWeighing = 0;
      this.#send("running", { grown });
    };
    this.#send("compiling");
    try {
      return await this.#program.run(suite.report.data, {
        active,
        skip,
        stopAtFailure: true,
        loop,
        inNewProcess,
        onLoad: (isWarm) =>
          isWarm ? running(false) : void (compiling = setTimeout(running, COMPILE_MS + 3 * suite.report.overhead_ms, true)),
        onTest: () => compiling && running(true),
      });
    } finally {
      clearTimeout(compiling);
    }
  }
}

module.exports = { Caster };
