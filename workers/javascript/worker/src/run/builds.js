"use strict";
// Runs what a test script compiles first on the switched source, so that tests of built output meet the wekufe too.

const { isUtf8 } = require("node:buffer");
const fs = require("node:fs");
const path = require("node:path");
const { UserError } = require("../errors");
const { mustRun, scriptEnv } = require("../project/dependencies");
const { footer } = require("../sites/switches");
const { filesBelow } = require("./suites");

/** Stands in built files for the footer's path, which differs from worker to worker. */
const FALLBACK = "/kalku-fallback-path";

/**
 * @typedef {object} Built
 * @property {Record<string, string>} outputs The text of each file that the build wrote, by its path from the tree's root.
 * @property {boolean} isSwitched False if the build refused the switches, and was made without them.
 */

/**
 * @param {string} tree
 * @param {import("../project/packages").Package[]} builders
 * @param {import("../sites/catalogue").Switched} switched
 * @param {(message: string) => void} progress
 * @returns {Built}
 */
function buildOutputs(tree, builders, switched, progress) {
  if (builders.length === 0) return { outputs: {}, isSwitched: true };
  const at = (/** @type {string} */ file) => path.join(tree, file);
  const changeTime = (/** @type {string} */ file) => fs.lstatSync(at(file)).ctimeMs;
  const before = new Map(filesBelow(tree).map((file) => [file, changeTime(file)]));
  const build = () => {
    for (const { dir, builds } of builders) {
      progress(`building ${dir === "." ? "the project" : dir}, as its test script does`);
      const fix = "the test script runs it first, so correct it or set test_script under [javascript]";
      for (const line of builds) mustRun(["sh", "-c", line], at(dir), scriptEnv(tree, dir), fix);
    }
  };

  const originals = new Map(Object.keys(switched).map((file) => [file, fs.readFileSync(at(file))]));
  let isSwitched = true;
  try {
    for (const [file, { text, unswitched }] of Object.entries(switched)) {
      fs.writeFileSync(at(file), text.replace(/^\uFEFF?(#!.*\n)?/, "$&// @ts-nocheck\n") + footer(FALLBACK, unswitched));
    }
    build();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    isSwitched = false;
  } finally {
    for (const [file, original] of originals) fs.writeFileSync(at(file), original);
  }
  if (!isSwitched) build();

  const written = filesBelow(tree).filter((file) => !originals.has(file) && changeTime(file) !== before.get(file));
  const contents = written
    .filter((file) => fs.lstatSync(at(file)).isFile())
    .map((file) => ({ file, content: fs.readFileSync(at(file)) }));
  return {
    outputs: Object.fromEntries(
      contents.filter(({ content }) => isUtf8(content)).map(({ file, content }) => [file, content.toString()]),
    ),
    isSwitched,
  };
}

module.exports = { buildOutputs, FALLBACK };
