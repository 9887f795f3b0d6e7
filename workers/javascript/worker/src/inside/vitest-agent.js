"use strict";
// Runs in a test process of Vitest, and keeps it for job after job.
//
// Vitest runs a list of files there, and evaluates the project's modules anew for each. The agent waits for the next
// job at the end of a file, and adds that job's file to the list. Where this does not work, the process ends
// after one job, as it would without the agent.

const net = require("node:net");
const { isBuiltin } = require("node:module");
const { setImmediate: nextTurn, setTimeout: sleep } = require("node:timers/promises");
const { getHeapStatistics } = require("node:v8");
const { channel } = require("./channel");
const { watchLeftovers } = require("./leftovers");
const { watchOutside, observe } = require("./outside");
const { Recorder, uniqueNames } = require("./recorder");
const { expose } = require("./runtime");

const HEAP_LIMIT = 400 << 20;
const VITEST_OWN = /\/(vitest|vite-node|@vitest\/[\w-]+)\/dist\/|^vitest$/;

/**
 * @param {any} task
 * @returns {any[]} The task and all below it.
 */
const tasksOf = (task) => [task, ...(task.tasks ?? []).flatMap(tasksOf)];

/**
 * @param {any} task
 * @returns {string[]}
 */
const titlesOf = (task) => [...(task.suite && task.suite !== task.file ? titlesOf(task.suite) : []), task.name];

/**
 * Reports whether a module was loaded that Vitest leaves to Node, and so does not evaluate again.
 * @param {any} state
 */
function hasDependency(state) {
  /** @type {[string, any][]} */
  const modules = [...(state.evaluatedModules?.idToModuleMap ?? state.moduleCache)];
  return modules.some(([id, module]) => {
    const isExternal = state.evaluatedModules ? module.meta?.externalize : !module.code && module.exports;
    return isExternal && !isBuiltin(id) && !VITEST_OWN.test(id) && !id.startsWith("mock:");
  });
}

/**
 * Returns a list that fills with the hooks that dependencies add as they load, such as Testing Library's clean-up.
 * They load once in a process, so later files need these hooks added for them.
 */
function recordDependenciesHooks() {
  /** @type {{ name: string, args: unknown[] }[]} */
  const hooks = [];
  for (const name of ["beforeAll", "beforeEach", "afterEach", "afterAll"].filter((hook) => hook in globalThis)) {
    observe(globalThis, name, (args) => {
      const callers = (new Error().stack ?? "").split("\n").filter((line) => /^\s+at /.test(line) && !line.includes(__dirname));
      if (callers.length > 0 && callers.every((line) => /node_modules|node:|<anonymous>/.test(line))) hooks.push({ name, args });
    });
  }
  return hooks;
}

/**
 * @param {any} Base Vitest's own runner.
 * @param {any} vitest
 * @param {{ socket: string, probe: string, startTests?: string }} told The probe is a module that shows whether modules are evaluated anew.
 */
module.exports = (Base, vitest, told) =>
  class extends Base {
    #worker = channel(net.connect(told.socket));
    #outside = watchOutside();
    /** @type {Recorder} */
    #recorder = /** @type {any} */ (undefined);
    /** @type {import("../job").Job | undefined} */
    #job;
    /** @type {Map<object, string>} */
    #names = new Map();
    /** @type {ReturnType<typeof watchLeftovers> | undefined} */
    #leftover;
    /** @type {ReturnType<typeof recordDependenciesHooks>} */
    #hooks = [];
    #env = { ...process.env };
    #dirty = false;
    #loops = false;
    #hooksAreDue = false;
    /** @type {unknown} */
    #probed;

    async onBeforeCollect() {
      if (!this.#leftover) this.#takeOver();
      const probed = (await super.importFile(told.probe, "collect")).default;
      if (probed === this.#probed) return this.#worker.close();
      this.#probed = probed;
      this.#leftover ??= watchLeftovers();
      this.#worker.send({ type: "waiting", pid: process.pid });
      this.#job ??= await this.#worker.receive();
      // The worker has gone, and Vitest's main process goes with it.
      if (!this.#job) return new Promise(() => {});
      this.#recorder = new Recorder(this.#job, this.#worker.send, this.#outside);
      this.#hooksAreDue = true;
      expose(globalThis, this.#recorder.runtime);
    }

    #takeOver() {
      // Vitest has wrapped these to tell its main process of every test, which costs more than most tests do.
      for (const name of ["onTaskUpdate", "onCollectStart", "onCollected", "onAfterRunTask"]) delete this[name];
      this.#hooks = recordDependenciesHooks();
      this.#env = { ...process.env };
      // A listener would make Vitest take the error for handled.
      observe(process, "emit", ([event, error]) => {
        const isUnhandled =
          (event === "unhandledRejection" || event === "uncaughtException") && process.listenerCount(event) <= 1;
        if (isUnhandled && !this.config.dangerouslyIgnoreUnhandledErrors) this.#recorder?.problem(error);
      });
    }

    /**
     * @param {string} file
     * @param {string} source
     */
    importFile(file, source) {
      if (this.#hooksAreDue) for (const { name, args } of this.#hooks) vitest[name](...args);
      this.#hooksAreDue = false;
      return super.importFile(file, source);
    }

    /** @param {any[]} files */
    async onCollected(files) {
      const unique = uniqueNames();
      const tasks = files.flatMap(tasksOf);
      this.#names = new Map(tasks.filter((task) => !task.tasks).map((test) => [test, unique(titlesOf(test))]));
      for (const task of tasks.reverse()) {
        const name = this.#names.get(task);
        if (name !== undefined && !this.#recorder.wants(name)) task.mode = "skip";
        else if (name !== undefined && task.mode !== "run" && task.mode !== "queued") this.#recorder.end(name, "skipped");
        else if (
          task !== task.file &&
          task.tasks?.length > 0 &&
          task.tasks.every((/** @type {any} */ child) => child.mode === "skip")
        )
          task.mode = "skip";
      }
      await super.onCollected?.(files);
    }

    /** @param {any} suite */
    async onBeforeRunSuite(suite) {
      if (this.#recorder.stopped) suite.mode = "skip";
      await super.onBeforeRunSuite(suite);
    }

    /** @param {any} test */
    async onBeforeRunTask(test) {
      if (this.#recorder.stopped) test.mode = "skip";
      await super.onBeforeRunTask(test);
      if (test.mode === "run" || test.mode === "queued") this.#recorder.start(this.#names.get(test) ?? test.name);
    }

    /** @param {any} test */
    async onAfterRunTask(test) {
      await super.onAfterRunTask(test);
      const { state, errors } = test.result ?? {};
      const name = this.#names.get(test) ?? test.name;
      this.#recorder.end(name, state === "pass" ? "passed" : state === "fail" ? "failed" : "skipped", errors?.[0]);
      this.#names.delete(test);
    }

    /** @param {any[]} files */
    async onAfterRunFiles(files) {
      await super.onAfterRunFiles(files);
      const state = this.workerState;
      for (const task of files.flatMap(tasksOf)) {
        const name = this.#names.get(task);
        const { state: outcome, errors, pending } = task.result ?? {};
        if (task.tasks && outcome === "fail" && errors?.length > 0) this.#recorder.problem(errors[0]);
        // Vitest calls no hook for a test that skips itself, or that it refuses to run.
        else if (name !== undefined && (pending || outcome === "fail"))
          this.#recorder.end(name, pending ? "skipped" : "failed", errors?.[0]);
      }
      vitest.vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
      for (const name of Object.keys(process.env)) if (!(name in this.#env)) delete process.env[name];
      Object.assign(process.env, this.#env);

      // A rejection that nothing handles shows only after a turn of the event loop, and that of a short timer later still.
      await nextTurn();
      const left = this.#leftover?.();
      if (left) await sleep(2);
      this.#dirty ||=
        left !== undefined || state.environment.name !== "node" || hasDependency(state) || this.#outside.servers.size > 0;
      const spent =
        !Array.isArray(state.ctx.files) || this.#outside.servers.size > 0 || getHeapStatistics().used_heap_size > HEAP_LIMIT;
      this.#recorder.finish({ dirty: this.#dirty, spent });

      this.#job = await this.#worker.receive();
      if (told.startTests) return this.#runInVitest3(told.startTests);
      if (this.#job) state.ctx.files.push({ filepath: this.#job.file });
      // Vitest evaluates modules anew only where files are isolated.
      this.config.isolate = true;
    }

    /**
     * Vitest 3 has copied its list of files, so the agent does what its loop would.
     * @param {string} module The one that exports startTests.
     */
    async #runInVitest3(module) {
      if (this.#loops) return;
      this.#loops = true;
      const { startTests } = await import(module);
      const { moduleCache } = this.workerState;
      while (this.#job) {
        this.__vitest_executor.mocker.reset();
        vitest.vi.resetModules().resetConfig();
        for (const [id, mock] of moduleCache) if (id.startsWith("mock:")) moduleCache.invalidateModule(mock);
        this.workerState.filepath = this.#job.file;
        await startTests([{ filepath: this.#job.file }], this);
      }
    }
  };
