"use strict";
// Holds Vitest's main process, which transforms files. It starts a test process when the worker asks for one.

const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { serve } = require("./host");
const { describe } = require("./recorder");

/**
 * Writes the module that Vitest loads as its runner, in each test process.
 * @param {import("../job").HostOptions} options
 * @param {string} dist The folder of Vitest's code.
 * @param {string} version
 */
function writeRunner({ scratch, socket }, dist, version) {
  const [major, minor] = version.split(".").map(Number);
  const [index, runners] = ["index.js", "runners.js"].map((file) => JSON.stringify(path.join(dist, file)));
  const base =
    major > 4 || (major === 4 && minor > 0)
      ? `{ TestRunner as Base } from ${index}`
      : `{ VitestTestRunner as Base } from ${runners}`;
  const probe = path.join(scratch, "probe.ts");
  fs.writeFileSync(probe, "export default {};\n");
  const startTests = major < 4 ? pathToFileURL(require.resolve("@vitest/runner", { paths: [dist] })).href : undefined;
  const runner = path.join(scratch, "runner.ts");
  const [agent, told] = [path.join(__dirname, "vitest-agent.js"), { socket, probe, startTests }].map((value) =>
    JSON.stringify(value),
  );
  fs.writeFileSync(
    runner,
    `import ${base};
import * as vitest from ${index};
import { createRequire } from "node:module";
export default createRequire(${agent})(${agent})(Base, vitest, ${told});\n`,
  );
  return runner;
}

serve(async (options, load, send) => {
  const manifest = load.resolve("vitest/package.json");
  const dist = path.join(path.dirname(manifest), "dist");
  const { createVitest, parseCLI } = await import(pathToFileURL(path.join(dist, "node.js")).href);
  const { filter, options: given } = parseCLI(["vitest", "run", ...options.args]);
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });

  // Vitest keeps transformed modules in the temporary folder, and kalku empties the tests' own after each cast.
  const { TMPDIR } = process.env;
  process.env.TMPDIR = options.scratch;
  const overrides = {
    run: true,
    watch: false,
    ui: false,
    api: false,
    bail: 0,
    cache: false,
    reporters: [{}],
    coverage: { enabled: false },
  };
  const vitest = await createVitest("test", { ...given, ...overrides });
  Object.assign(process.env, { TMPDIR });

  const runner = writeRunner(options, dist, load(manifest).version);
  let checksTypes = false;
  for (const { config, vite } of vitest.projects) {
    // Vite serves only files in the tree, and these are outside it.
    vite.config.server.fs.allow.push(options.scratch, options.origin);
    if (config.runner) throw new Error(`its configuration names a runner of its own, ${config.runner}`);
    checksTypes ||= config.typecheck.enabled && !config.typecheck.ignoreSourceErrors;
    config.typecheck.enabled = false;
    config.runner = runner;
    // The agent needs the process's own globals, which a pool of VM contexts hides.
    config.pool = { vmThreads: "threads", vmForks: "forks" }[String(config.pool)] ?? config.pool;
  }
  /** @type {any[]} */
  const all = await vitest.globTestSpecifications(filter);
  const specifications = all.filter(({ project }) => !project.config.browser?.enabled);
  if (specifications.length < all.length) throw new Error("it has tests in browser mode, which kalku does not drive");
  const sharesSetup = [vitest, ...vitest.projects].some(({ config }) => config.globalSetup?.length > 0);

  return {
    ready: {
      files: specifications.map(({ moduleId, project }) => ({ file: moduleId, project: project.name })),
      checksTypes,
      sharesSetup,
    },
    async handle({ file, project }) {
      const wanted = specifications.filter((found) => found.moduleId === file && found.project.name === project);
      const { unhandledErrors } = await vitest.runTestSpecifications(wanted, false);
      send({
        type: "ended",
        message: unhandledErrors.map((/** @type {any} */ error) => describe(error.cause ?? error)).join("\n"),
      });
    },
    close: () => vitest.close(),
  };
});
