"use strict";

const fs = require("node:fs");
const path = require("node:path");
const picomatch = require("picomatch");
const { startNode, followJob, deathOf } = require("./process");
const { filesBelow } = require("./suites");

const AGENT = path.join(__dirname, "..", "inside", "node-agent.js");

/**
 * The files that `node --test` runs with these arguments.
 * @param {string} dir
 * @param {import("../project/script").TestCommand} command
 */
function findTestFiles(dir, { args, nodeArgs }) {
  const stripsTypes =
    ("typescript" in process.features && process.features.typescript) ||
    nodeArgs.some((option) => /^--experimental-(strip|transform)-types/.test(option));
  const ending = stripsTypes ? "{js,cjs,mjs,ts,cts,mts}" : "{js,cjs,mjs}";
  const usual = ["**/test/**/*", "**/test", "**/test-*", "**/*[._-]test"].map((pattern) => `${pattern}.${ending}`);
  const patterns = (args.length > 0 ? args : ["."]).flatMap((given) => {
    if (!fs.statSync(path.join(dir, given), { throwIfNoEntry: false })?.isDirectory()) return [path.posix.normalize(given)];
    return (path.basename(given) === "test" ? [`**/*.${ending}`] : usual).map((pattern) => path.posix.join(given, pattern));
  });
  const matches = picomatch(patterns);
  return filesBelow(dir).filter((file) => patterns.includes(file) || matches(file));
}

/**
 * node:test has nothing to keep warm, so each job has a process of its own.
 * @param {import("../protocol").Hello} hello
 * @param {import("../project/packages").Tested} tested
 * @param {import("../job").HostOptions} options
 * @returns {import("../job").Driver}
 */
function nodeDriver(hello, tested, options) {
  const dir = path.join(hello.tree, tested.dir);
  const jobFile = path.join(options.scratch, "job.json");
  /** @type {import("./process").NodeProcess | undefined} */
  let child;
  /** @type {import("../job").TestFile[] | undefined} */
  let files;
  return {
    start: async () => ({
      files: (files ??= findTestFiles(dir, tested.command).map((file) => ({ file: path.join(dir, file), project: "" }))),
    }),
    open: async () => true,
    async run(job, onEvent) {
      fs.writeFileSync(jobFile, JSON.stringify(job));
      const env = { KALKU_JOB: jobFile };
      child = startNode(hello, tested, [`--require=${AGENT}`, `--test-reporter=${AGENT}`, job.file], env);
      const done = await followJob(child, onEvent);
      if (!done) return deathOf(child);
      child.kill();
      await child.ended;
      return done;
    },
    recycle: () => child?.kill(),
    close: async () => child?.kill(),
  };
}

module.exports = { nodeDriver };
