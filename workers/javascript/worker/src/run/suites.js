"use strict";
// A suite is one test file under one configuration. This names suites and their tests.

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

/** @typedef {{ id: string, data: import("../protocol").SuiteData }} Listed */

/** The name of the test that stands for a file in which no test is to blame. */
const WHOLE_FILE = "(the file itself)";

/** @type {(suite: string, name: string) => string} */
const testId = (suite, name) => `${suite}::${name}`;

/**
 * The names of those tests that belong to a suite.
 * @param {string} suite
 * @param {string[]} ids
 */
function namesIn(suite, ids) {
  const prefix = testId(suite, "");
  return ids.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
}

/**
 * Starts each package's runner, and asks it for its test files.
 * @param {import("./program").Program} program
 * @param {import("../project/packages").Tested[]} packages Each before those inside it.
 * @param {string} tree
 */
async function listSuites(program, packages, tree) {
  /** @type {Listed[]} */
  const suites = [];
  for (const { dir } of packages) {
    // The runner of an outer package may take in the tests of an inner one.
    const taken = new Set(suites.map(({ data }) => data.file));
    const { files } = await program.start(dir);
    for (const { file: absolute, project } of files.toSorted((a, b) => (a.project + a.file < b.project + b.file ? -1 : 1))) {
      const file = path.relative(tree, absolute);
      if (!taken.has(file)) suites.push({ id: project ? `${file} [${project}]` : file, data: { dir, file, project } });
    }
  }
  return suites;
}

/**
 * The names of all tests that a file with this text has ever had. Only loading it shows them, and that is most of
 * its cost, so they are kept for the run that could skip them all.
 * @param {{ tree: string, cache: string }} folders
 * @param {Listed} suite
 */
function knownNames({ tree, cache }, { id, data }) {
  const digest = createHash("sha256")
    .update(id)
    .update(fs.readFileSync(path.join(tree, data.file)))
    .digest("hex");
  const file = path.join(cache, "test-names", digest);
  const lines = new Set(fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n").filter(Boolean) : []);
  const lineOf = (/** @type {string} */ name) => JSON.stringify(name);
  return {
    /** @param {string[]} names */
    areAllAmong(names) {
      const given = new Set(names.map(lineOf));
      return lines.size > 0 && [...lines].every((line) => given.has(line));
    },
    /** @param {string[]} names */
    add(names) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.appendFileSync(
        file,
        names
          .map(lineOf)
          .filter((line) => !lines.has(line))
          .map((line) => `${line}\n`)
          .join(""),
      );
    },
  };
}

/**
 * Returns a function that gives the test files whose edit can change a suite: its own, and the helpers that any may import.
 * @param {string} tree
 * @param {Listed[]} suites
 * @returns {(suite: Listed) => string[] | undefined}
 */
function sourcesOfSuites(tree, suites) {
  const MOST_HELPERS = 40;
  const own = new Set(suites.map(({ data }) => data.file));
  const helpers = filesBelow(tree).filter((file) => /(^|[/._-])(tests?|specs?)[/._-].*[jt]sx?$/.test(file) && !own.has(file));
  return ({ data }) => {
    const importsTests = /["'`]\.[^"'`\n]*[._-](test|spec)(\.\w+)?["'`]/.test(
      fs.readFileSync(path.join(tree, data.file), "utf8"),
    );
    return importsTests || helpers.length > MOST_HELPERS ? undefined : [data.file, ...helpers];
  };
}

/**
 * The project's own files below a folder.
 * @param {string} root
 * @returns {string[]}
 */
const filesBelow = (root, folder = ".") =>
  fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.posix.join(folder, entry.name);
    return !entry.isDirectory() ? [name] : entry.name === "node_modules" || entry.name === ".git" ? [] : filesBelow(root, name);
  });

module.exports = { WHOLE_FILE, testId, namesIn, listSuites, knownNames, sourcesOfSuites, filesBelow };
