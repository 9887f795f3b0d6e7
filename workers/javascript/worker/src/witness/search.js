"use strict";
// Answers `witness`: compares the tests' calls with and without the wekufe, and then calls like them.

const { spawn } = require("node:child_process");
const path = require("node:path");
const { channel } = require("../inside/channel");
const { namesIn } = require("../run/suites");
const { offeredTest } = require("./offered");

/** @typedef {import("../job").Call} Call */
/** @typedef {import("../job").CallOutcome} CallOutcome */
/** @typedef {import("../run/caster").Suite} Suite */
/** @typedef {{ id: number, args: Call["args"], original: CallOutcome, changed: CallOutcome, from: string, test: string, suite: Suite }} Difference */
/**
 * @typedef {object} Context
 * @property {string} tree
 * @property {import("../run/program").Program} program
 * @property {Map<string, Suite>} suiteOfTest
 * @property {import("../sites/functions").Watched[]} functions By their ids.
 * @property {number} marks
 * @property {(dir: string) => string} runnerOf
 * @property {import("../protocol").Send} send
 * @property {AbortSignal} signal
 */

const LOOP = { steps: 10_000_000, ms: 1000 };
const MOST_SEEDS = 12;
/** Of what a seed gave, which goes on a command line. */
const MOST_COMPARED = 500;
/** How long a sealed process may take to load one file. */
const LOAD_MS = 20_000;

/** @type {(a: CallOutcome, b: CallOutcome) => boolean} */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * The part of an outcome in which it differs from the other.
 * @param {CallOutcome} outcome
 * @param {CallOutcome} other
 */
function phrase({ text, threw, effect }, other) {
  if (effect && text === other.text && threw === other.threw) return effect;
  return threw ? `throws ${text}` : text;
}

/**
 * The calls of the first run whose outcome another run changed, up to where the two went different ways.
 * @param {Call[]} original
 * @param {Call[]} changed
 */
function differences(original, changed) {
  const parted = original.findIndex(({ id, args }, i) => id !== changed[i]?.id || args.text !== changed[i].args.text);
  return original
    .slice(0, parted < 0 ? undefined : parted)
    .flatMap((call, i) => (same(call.outcome, changed[i].outcome) ? [] : [i]));
}

/**
 * @param {import("../protocol").Witness} request
 * @param {Context} context
 */
async function fromTests({ site, tests, ms }, { program, suiteOfTest, functions, send, signal }) {
  /** @type {(Call & { suite: Suite })[]} */
  const seen = [];
  let spent = 0;
  for (const suite of new Set(tests.flatMap((id) => suiteOfTest.get(id) ?? []))) {
    const others = suite.report.whole ? [] : suite.tests.map(({ id }) => id).filter((id) => !tests.includes(id));
    const record = async (/** @type {number} */ active) => {
      if (signal.aborted) return [];
      send("compiling");
      const request = { active, watch: site.key, skip: namesIn(suite.report.id, others), stopAtFailure: false, loop: LOOP };
      let isRunning = false;
      const onTest = () => {
        if (!isRunning) send("running", { grown: true });
        isRunning = true;
      };
      const outcome = await program.run(suite.report.data, { ...request, onTest });
      spent += outcome.tests.reduce((sum, test) => sum + test.ms, 0);
      return outcome.tests.flatMap(({ name, trace }) => (trace.calls ?? []).map((call) => ({ ...call, test: name })));
    };
    const original = await record(0);
    seen.push(...original.map((call) => ({ ...call, suite })));
    const changed = original.length > 0 ? await record(site.key) : [];
    const candidates = differences(original, changed);
    const again = candidates.length > 0 ? await record(0) : [];
    const steady = candidates.filter(
      (i) => again[i]?.args.text === original[i].args.text && same(again[i].outcome, original[i].outcome),
    );
    // One that a test can make is worth more than the innermost.
    const best = steady.find((i) => functions[original[i].id].exported && original[i].args.isSource) ?? steady[0];
    if (best !== undefined) {
      const { id, args, outcome, test } = original[best];
      return { seen, difference: { id, args, original: outcome, changed: changed[best].outcome, from: "tests", test, suite } };
    }
    if (spent > ms) break;
  }
  return { seen };
}

/**
 * @param {import("../protocol").Witness} request
 * @param {(Call & { suite: Suite })[]} seen
 * @param {Context} context
 * @returns {Promise<Difference | undefined>}
 */
async function fromVaried({ site, sealed, ms }, seen, { tree, program, functions, marks, send, signal }) {
  const isHarmless = (/** @type {number} */ id) => seen.every((call) => call.id !== id || call.isHarmless);
  const usable = seen.filter(({ id, args }) => args.isSource && args.text && !functions[id].isMethod && isHarmless(id));
  const first = usable.find(({ id }) => functions[id].exported) ?? usable[0];
  if (!sealed || !first || signal.aborted) return undefined;
  const { id, suite, test = "" } = first;
  const gave = new Map(usable.filter((call) => call.id === id).map(({ args, outcome }) => [args.text, outcome.text]));
  const seeds = [...gave]
    .sort(([a], [b]) => a.length - b.length)
    .map(([args, text]) => ({ args, gave: text.slice(0, MOST_COMPARED) }));
  const around = functions.find(({ file, span }) => file === site.file && span[0] <= site.start && site.end <= span[1]);
  const literals = [...new Set([...(around?.literals ?? []), ...functions[id].literals])];
  /** @type {import("./sealed").Search} */
  const search = {
    file: path.join(tree, functions[id].file),
    id,
    key: site.key,
    marks,
    seeds: seeds.slice(0, MOST_SEEDS),
    literals,
    ms,
  };

  send("compiling");
  program.writeToTree();
  const [command, ...args] = [...sealed.command, process.execPath, require.resolve("./sealed"), JSON.stringify(search)];
  const child = spawn(command, args, {
    cwd: path.join(tree, suite.report.data.dir),
    stdio: ["ignore", "ignore", "ignore", "pipe"],
    signal,
    killSignal: "SIGKILL",
    timeout: LOAD_MS + ms,
  });
  child.on("error", () => {});
  const from = channel(/** @type {import("node:stream").Duplex} */ (child.stdio[3]));
  if (await from.receive()) send("running", { grown: true });
  const found = await from.receive();
  child.kill("SIGKILL");
  return found && { ...found, id, args: { text: found.args, isSource: true }, from: "varied", test, suite };
}

/**
 * @param {import("../protocol").Witness} request
 * @param {Context} context
 */
async function findWitness(request, context) {
  const { tree, program, functions, runnerOf } = context;
  try {
    const tried = await fromTests(request, context);
    const difference = tried.difference ?? (await fromVaried(request, tried.seen, context));
    if (!difference) return { searched: tried.seen.length > 0 };
    const { args, original, changed, from, test, suite } = difference;
    const callee = functions[difference.id];
    const { file: beside, dir } = suite.report.data;
    return {
      searched: true,
      found: {
        call: `${callee.name}(${args.text})`,
        original: phrase(original, changed),
        changed: phrase(changed, original),
        from,
        test,
      },
      offered: args.isSource
        ? offeredTest({ tree, site: request.site, callee, beside, runner: runnerOf(dir), args: args.text, outcome: original })
        : undefined,
    };
  } finally {
    program.restoreTree();
  }
}

module.exports = { findWitness };
