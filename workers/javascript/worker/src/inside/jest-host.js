"use strict";
// Holds Jest with its configuration and its map of files, and runs each job in a new context, as Jest does in band.

const fs = require("node:fs");
const path = require("node:path");
const { createRequire } = require("node:module");
const { setImmediate: nextTurn, setTimeout: sleep } = require("node:timers/promises");
const { getHeapStatistics } = require("node:v8");
const vm = require("node:vm");
const { serve } = require("./host");
const { shareTransforms, timeTransforms } = require("./jest-transforms");
const { watchOutside } = require("./outside");
const { Recorder } = require("./recorder");
const { expose } = require("./runtime");
const agent = require("./jest-agent");

const HEAP_LIMIT = 900 << 20;
const IS_TS_JEST = /\/ts-jest\//;

/**
 * Jest's parts, each from the package that depends on it, since pnpm shows a package no others.
 * @param {NodeJS.Require} load
 */
function loadJest(load) {
  const fromJest = createRequire(load.resolve("jest"));
  const fromCore = createRequire(fromJest.resolve("@jest/core"));
  return {
    cli: fromJest("jest-cli"),
    cliFile: fromJest.resolve("jest-cli"),
    SearchSource: fromJest("@jest/core").SearchSource,
    readConfigs: fromCore("jest-config").readConfigs,
    Runtime: fromCore("jest-runtime").default,
    Runner: fromCore("jest-runner").default,
    TestWatcher: fromCore("jest-watcher").TestWatcher,
    createScriptTransformer: fromCore("@jest/transform").createScriptTransformer,
  };
}

/**
 * Changes a project's configuration so that it takes switched code, and reports to the agent.
 * @param {any} config
 * @param {import("../job").HostOptions} options
 */
function adapt(config, { tree, origin }) {
  if (!/jest-circus/.test(config.testRunner) || !/\/jest-runner\//.test(config.runner)) {
    throw new Error("its configuration names a runner other than jest-circus");
  }
  agent.state.circus = config.testRunner;
  const withoutTypeErrors = (/** @type {any[]} */ [pattern, transformer, given]) => [
    pattern,
    transformer,
    IS_TS_JEST.test(transformer) ? { ...config.globals["ts-jest"], ...given, diagnostics: false } : given,
  ];
  // The tree's node_modules holds links, and Jest matches the paths that they lead to.
  const installed = config.transformIgnorePatterns.map((/** @type {string} */ pattern) => pattern.replace(tree, origin));
  return {
    ...config,
    testRunner: require.resolve("./jest-agent"),
    transform: config.transform.map(withoutTypeErrors),
    transformIgnorePatterns: [...new Set([...config.transformIgnorePatterns, ...installed])],
  };
}

/**
 * Reports whether ts-jest fails a test file of this project on a type error.
 * @param {any} config
 */
function checksTypes(config) {
  return config.transform.some((/** @type {any[]} */ [, transformer, given]) => {
    if (!IS_TS_JEST.test(transformer)) return false;
    const options = { ...config.globals["ts-jest"], ...given };
    const { ConfigSet } = require(path.join(transformer.slice(0, transformer.lastIndexOf("/ts-jest/")), "ts-jest"));
    const { isolatedModules } = new ConfigSet({ ...config, globals: { "ts-jest": options } });
    return !isolatedModules && options.diagnostics !== false && !options.diagnostics?.warnOnly;
  });
}

serve(async (options, load, send) => {
  const outside = watchOutside();
  process.env.NODE_ENV ??= "test";
  process.env.JEST_WORKER_ID = "1";
  const jest = loadJest(load);
  const buildArgv = jest.cli.buildArgv ?? require(path.join(path.dirname(jest.cliFile), "run.js")).buildArgv;
  const argv = await buildArgv([
    ...options.args,
    "--coverage=false",
    "--watchman=false",
    "--silent",
    `--cacheDirectory=${options.cache}`,
  ]);
  const { globalConfig, configs } = await jest.readConfigs(argv, argv.projects ?? [process.cwd()]);

  /** @type {{ project: string, test: any }[]} */
  const tests = [];
  for (const [i, config] of configs.entries()) {
    const name = config.displayName?.name;
    if (argv.ignoreProjects?.includes(name) || argv.selectProjects?.includes(name) === false) continue;
    fs.mkdirSync(config.cacheDirectory, { recursive: true });
    const context = await jest.Runtime.createContext(adapt(config, options), { maxWorkers: 1, watch: false, watchman: false });
    const found = await new jest.SearchSource(context).getTestPaths(
      ...(load("jest/package.json").version.startsWith("29") ? [globalConfig] : [globalConfig, context.config]),
    );
    tests.push(
      ...found.tests.map((/** @type {any} */ test) => ({ project: configs.length > 1 ? `${name ?? ""}#${i + 1}` : "", test })),
    );
  }

  const transformers = Object.getPrototypeOf(await jest.createScriptTransformer({ ...configs[0], transform: [], id: "kalku" }));
  let compileMs = 0;
  timeTransforms(transformers, (ms) => void (compileMs += agent.state.recorder?.isInTest ? 0 : ms));
  if (options.transforms) shareTransforms(transformers, options.transforms, [options.tree, path.dirname(options.scratch)]);

  /** @param {"globalSetup" | "globalTeardown"} hook */
  const runGlobal = async (hook) => {
    for (const file of new Set([globalConfig, ...configs].map((config) => config[hook]).filter(Boolean))) {
      const config = configs.find((/** @type {any} */ one) => one[hook] === file) ?? configs[0];
      const transformer = await jest.createScriptTransformer(adapt(config, options));
      await transformer.requireAndTranspileModule(file, (/** @type {any} */ run) => run(globalConfig, config));
    }
  };
  await runGlobal("globalSetup");

  // Setup files run before the agent is called, and every environment makes its context here.
  vm.createContext = new Proxy(vm.createContext, {
    apply(target, self, args) {
      const context = Reflect.apply(target, self, args);
      if (agent.state.recorder) expose(context, agent.state.recorder.runtime);
      return context;
    },
  });
  // During a test, jest-circus has listeners of its own in place of these.
  for (const event of ["uncaughtException", "unhandledRejection"])
    process.on(event, (error) => agent.state.recorder?.problem(error));

  // With workers Jest ends their processes. Without, it waits for every timer and socket.
  const waitsForExit = !globalConfig.forceExit && (globalConfig.maxWorkers <= 1 || tests.length <= 1);

  return {
    ready: {
      files: tests.map(({ project, test }) => ({ file: test.path, project })),
      checksTypes: configs.some(checksTypes),
      sharesSetup: [globalConfig, ...configs].some((config) => config.globalSetup),
    },
    /** @param {import("../job").Job} job */
    async handle(job) {
      const recorder = (agent.state.recorder = new Recorder(job, send, outside));
      compileMs = 0;
      const runner = new jest.Runner(globalConfig, {});
      runner.on("test-file-failure", (/** @type {any[]} */ [, error]) => recorder.problem(error));
      runner.on("test-file-success", (/** @type {any[]} */ [, result]) => {
        if (result.testExecError) recorder.problem(result.failureMessage ?? result.testExecError);
        else if (result.testResults.length === 0) recorder.problem("Your test suite must contain at least one test.");
        else if (result.numFailingTests > agent.state.failures) recorder.problem(result.failureMessage);
      });
      const chosen = tests
        .filter(({ project, test }) => test.path === job.file && project === job.project)
        .map(({ test }) => test);
      const before = process.getActiveResourcesInfo().length;
      const leftOpen = () => Math.max(0, process.getActiveResourcesInfo().length - before);
      await runner.runTests(chosen, new jest.TestWatcher({ isWatchMode: false }), { serial: true });
      await nextTurn();
      // A test that was left out may be the one that cleans up.
      const mustClose = waitsForExit && job.active > 0 && job.skip.length === 0 && !recorder.stopped;
      while (mustClose && leftOpen() > (job.leftOpen ?? 0)) await sleep(2).then(() => nextTurn());
      // Jest sets this when a test logs or loads a module after its file has ended, and so fails the run.
      if (process.exitCode) recorder.problem(`the tests set the exit status ${process.exitCode}`);
      process.exitCode = 0;
      const spent = getHeapStatistics().used_heap_size > HEAP_LIMIT;
      recorder.finish({ dirty: outside.servers.size > 0, spent, leftOpen: leftOpen(), compileMs });
    },
    close: () => runGlobal("globalTeardown"),
  };
});
