"use strict";
// One version of the project's source, with the runners that have loaded it.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { REACHED, MAY_DIFFER } = require("../inside/runtime");
const { footer } = require("../sites/switches");
const { FALLBACK } = require("./builds");
const { jestDriver } = require("./jest");
const { nodeDriver } = require("./node");
const { vitestDriver } = require("./vitest");

/** @typedef {import("../protocol").SuiteData} SuiteData */
/** @typedef {import("../job").TestEvent} TestEvent */
/**
 * What came of running one test file.
 * @typedef {object} Outcome
 * @property {TestEvent[]} tests
 * @property {import("../job").DoneEvent} [done] Absent if the process died.
 * @property {string} [death]
 * @property {string} [running] The test that started last and did not end.
 * @property {boolean} looped
 * @property {number} ms
 * @property {number[]} hostMarks The marks that the configuration or the global setup left, where no switch can be turned.
 * @property {boolean} isFirst No other job ran in the process before.
 * @property {boolean} isPure All that ran in the process had this wekufe, however it was loaded.
 */
/**
 * @typedef {object} Request
 * @property {number} active
 * @property {string[]} skip
 * @property {boolean} stopAtFailure
 * @property {import("../protocol").LoopLimit} [loop]
 * @property {number} [watch]
 * @property {boolean} [inNewProcess]
 * @property {(isWarm: boolean) => void} [onLoad] Called before the file is loaded. It is warm if nothing will have to be compiled.
 * @property {() => void} [onTest]
 */

/** @type {Record<string, typeof nodeDriver>} */
const DRIVERS = { jest: jestDriver, node: nodeDriver, vitest: vitestDriver };
/** The longest path of a socket on macOS. */
const SOCKET_PATH_LIMIT = 103;

class Program {
  /** @type {Map<string, { driver: import("../job").Driver, onlyKey?: number, dirty: boolean, loaded: Set<string> }>} */
  #runners = new Map();
  /** @type {Record<string, string>} */
  #texts = {};
  /** @type {Map<string, Buffer | undefined>} */
  #replaced = new Map();
  /** @type {import("../job").Driver | undefined} */
  #busy;
  #socketFolder;
  #hello;
  #packages;
  #marks;
  #folder;
  #transforms;
  /** Built files are not in the tree as kalku puts it back, and no runner would find them. */
  #hasOutputs;

  /**
   * @param {import("../protocol").Hello} hello
   * @param {import("../project/packages").Tested[]} packages
   * @param {import("../sites/catalogue").Switched} switched
   * @param {import("./builds").Built} built
   * @param {number} marks
   * @param {{ name: string, transforms?: string }} folders The name is unique among this worker's programs.
   */
  constructor(hello, packages, switched, { outputs }, marks, { name, transforms }) {
    this.#transforms = transforms;
    this.#hello = hello;
    this.#packages = packages;
    this.#marks = marks;
    this.#folder = path.join(hello.scratch, name);
    fs.rmSync(this.#folder, { recursive: true, force: true });
    fs.mkdirSync(this.#folder);
    this.#socketFolder = Buffer.byteLength(this.#path("9999")) > SOCKET_PATH_LIMIT ? fs.mkdtempSync("/tmp/kalku-") : this.#folder;

    const [child, state, marked] = [require.resolve("../inside/child"), this.#path("state.json"), this.#path("marks")].map(
      (file) => JSON.stringify(file),
    );
    fs.writeFileSync(this.#path("child.cjs"), `module.exports = require(${child})(${state}, ${marked});\n`);
    for (const [file, { text, unswitched }] of Object.entries(switched)) {
      this.#texts[path.join(hello.tree, file)] = text + footer(this.#path("child.cjs"), unswitched);
    }
    for (const [file, text] of Object.entries(outputs)) {
      this.#texts[path.join(hello.tree, file)] = text.replaceAll(FALLBACK, this.#path("child.cjs"));
    }
    this.#hasOutputs = Object.keys(outputs).length > 0;
    fs.writeFileSync(this.#path("overlay.json"), JSON.stringify(this.#texts));
    fs.writeFileSync(this.#path("marks"), "");
    this.#tellChildren(0);
  }

  /** @param {string} name */
  #path(name) {
    return path.join(this.#folder, name);
  }

  /** @param {number} active */
  #tellChildren(active) {
    fs.writeFileSync(this.#path("state.json"), JSON.stringify({ marks: this.#marks, active }));
  }

  /** @param {string} dir */
  #runner(dir) {
    let runner = this.#runners.get(dir);
    if (!runner) {
      const index = this.#packages.findIndex((found) => found.dir === dir);
      const tested = this.#packages[index];
      const { tree, origin, cache } = this.#hello;
      const scratch = this.#path(`package${index}`);
      fs.mkdirSync(scratch);
      const socket = path.join(this.#socketFolder, String(index));
      const options = {
        args: tested.command.args,
        overlay: this.#path("overlay.json"),
        scratch,
        cache: path.join(cache, "jest"),
        tree,
        origin,
        socket,
        transforms: this.#transforms,
      };
      runner = { driver: DRIVERS[tested.command.runner](this.#hello, tested, options), dirty: false, loaded: new Set() };
      this.#runners.set(dir, runner);
    }
    return runner;
  }

  /** @param {string} dir */
  start(dir) {
    return this.#runner(dir).driver.start();
  }

  /** Puts the switched text where code that no runner transforms will find it: in the tree. */
  writeToTree() {
    for (const [file, text] of this.#replaced.size > 0 ? [] : Object.entries(this.#texts)) {
      const exists = fs.existsSync(file);
      this.#replaced.set(file, exists ? fs.readFileSync(file) : undefined);
      if (exists) fs.chmodSync(file, fs.statSync(file).mode | 0o200);
      else fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, text);
    }
  }

  /** Gives the tree its own text back. Call it at the end of each request that ran tests. */
  restoreTree() {
    for (const [file, original] of this.#replaced) if (original && fs.existsSync(file)) fs.writeFileSync(file, original);
    this.#replaced.clear();
  }

  /**
   * Reports whether the process that would run a suite may hold state from a run without this wekufe.
   * @param {SuiteData} suite
   * @param {number} active
   */
  mayHoldOthersState(suite, active) {
    const { dirty, onlyKey } = this.#runner(suite.dir);
    return dirty && onlyKey !== active;
  }

  /**
   * @param {SuiteData} suite
   * @param {Request} request
   * @returns {Promise<Outcome>}
   */
  async run(suite, { active, skip, stopAtFailure, loop, watch, inNewProcess, onLoad, onTest }) {
    const runner = this.#runner(suite.dir);
    const { driver, loaded } = runner;
    const test = { file: path.join(this.#hello.tree, suite.file), project: suite.project };
    if (inNewProcess) driver.recycle();
    this.#tellChildren(0);
    if (this.#hasOutputs) this.writeToTree();
    const { pid } = await driver.start();
    const isFirst = await driver.open(test);
    runner.onlyKey = isFirst || runner.onlyKey === active ? active : undefined;
    if (suite.spawns || runner.onlyKey === active) this.writeToTree();
    this.#tellChildren(active);

    /** @type {Outcome} */
    const outcome = { tests: [], looped: false, ms: 0, hostMarks: [], isFirst, isPure: runner.onlyKey === active };
    if (isFirst) loaded.clear();
    // Without a host, nothing is compiled that was not in the baseline too.
    onLoad?.(pid === undefined || loaded.has(suite.file));
    const began = performance.now();
    const ownFolders = [this.#hello.tree, this.#hello.scratch, this.#hello.shared, this.#hello.cache, os.tmpdir()];
    this.#busy = driver;
    const end = await driver.run(
      { ...test, marks: this.#marks, active, skip, stopAtFailure, loop, watch, ownFolders, leftOpen: suite.leftOpen },
      (event) => {
        if (event.type === "looped") outcome.looped = true;
        if (outcome.looped) return;
        if (event.type === "start") {
          outcome.running = event.name;
          onTest?.();
        } else if (event.type === "test") {
          outcome.tests.push(event);
          if (outcome.running === event.name) outcome.running = undefined;
        }
      },
    );
    this.#busy = undefined;
    outcome.ms = performance.now() - began;
    if (end.type === "died") return { ...outcome, death: end.log };

    runner.dirty = Boolean(end.dirty) && !end.spent;
    if (outcome.tests.length > 0) loaded.add(suite.file);
    for (const [, process, mark] of fs.readFileSync(this.#path("marks"), "utf8").matchAll(/(\d+) (\d+)\n/g)) {
      if (Number(process) === pid) outcome.hostMarks.push(Number(mark));
      else end.trace.marks.push([Number(mark), REACHED | MAY_DIFFER]);
    }
    fs.truncateSync(this.#path("marks"));
    return { ...outcome, done: end };
  }

  /** Ends the tests that are running. */
  abort() {
    this.#busy?.recycle();
  }

  async close() {
    await Promise.all([...this.#runners.values()].map(({ driver }) => driver.close()));
    if (this.#socketFolder !== this.#folder) fs.rmSync(this.#socketFolder, { recursive: true, force: true });
  }
}

module.exports = { Program };
