"use strict";
// The project's own commands for running tests, with nothing of the worker in them.

const path = require("node:path");
const { quote } = require("shell-quote");
const { scriptEnv } = require("../project/dependencies");
const { WHOLE_FILE, namesIn } = require("./suites");

/** @typedef {import("../project/packages").Package} Package */
/** @typedef {{ file: string, only?: string[], without: string[] }} Choice A test file, and the names of its tests that are to run or not. */

/** @type {Record<string, string>} */
const ENTRIES = { vitest: "vitest/vitest.mjs", jest: "jest/bin/jest.js" };

/**
 * A shell command that runs a line in a package's folder. It names no absolute path, as any worker's tree may run it.
 * @param {Package} found
 * @param {string} line
 */
function inPackage({ dir }, line) {
  const bins = scriptEnv("$root", dir)
    .PATH.split(path.delimiter)
    .filter((folder) => folder.startsWith("$root"));
  return `(root=$PWD; PATH=${bins.map((folder) => `"$root"${quote([folder.slice("$root".length)])}:`).join("")}$PATH; cd ${quote([dir])} && ${line})`;
}

/**
 * A pattern that matches these names. Runners join a test's titles with a space, or with ` > `.
 * @param {string[]} names
 */
function anyOf(names) {
  const escaped = names.map((name) =>
    name
      .replace(/ #\d+$/, "")
      .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
      .replaceAll(" > ", " (?:> )?"),
  );
  return `\\s*(?:${escaped.join("|")})$`;
}

/**
 * @param {string} tree
 * @param {import("../project/packages").Tested} tested
 * @param {Choice[]} choices
 */
function testLines(tree, { dir, command }, choices) {
  const { runner, nodeArgs, env } = command;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const line = (/** @type {Choice[]} */ some) => {
    const files = some.map(({ file }) => `./${path.posix.relative(dir, file)}`);
    const without = some.flatMap((choice) => choice.without);
    if (runner === "node") {
      const filter = without.length > 0 ? [`--test-reporter=${require.resolve("../inside/tolerant-reporter")}`] : [];
      return quote([
        "env",
        ...variables,
        `KALKU_RED_TESTS=${JSON.stringify(without)}`,
        process.execPath,
        ...nodeArgs,
        "--test",
        ...filter,
        ...files,
      ]);
    }
    const entry = require
      .resolve(`${runner}/package.json`, { paths: [path.join(tree, dir)] })
      .replace(`${runner}/package.json`, ENTRIES[runner]);
    const pattern = some[0].only ? `^${anyOf(some[0].only)}` : without.length > 0 && `^(?!${anyOf(without)})`;
    const filter = pattern ? [`--testNamePattern=${pattern}`] : [];
    // Arguments that name files would add to these.
    const args = command.args.filter((word, i) => word.startsWith("-") || /^-[^=]*$/.test(command.args[i - 1] ?? ""));
    const own =
      runner === "vitest"
        ? ["run", ...files, "--coverage.enabled=false", "--bail=1"]
        : ["--runTestsByPath", ...files, "--coverage=false", "--bail", "--watchman=false"];
    return quote([
      "env",
      ...variables,
      process.execPath,
      ...nodeArgs,
      entry.startsWith(tree) ? path.relative(path.join(tree, dir), entry) : entry,
      ...own,
      ...args,
      ...filter,
    ]);
  };
  const whole = choices.filter(({ only, without }) => !only && without.length === 0);
  return [
    ...(whole.length > 0 ? [whole] : []),
    ...choices.filter((choice) => !whole.includes(choice)).map((choice) => [choice]),
  ].map(line);
}

/**
 * @param {{ only?: string[], skip?: string[], offered?: import("../protocol").OfferedTest }} request
 * @param {{ tree: string, tested: import("../project/packages").Tested[], builders: Package[], suites: import("./suites").Listed[] }} project
 */
function plainCommands({ only, skip = [], offered }, { tree, tested, builders, suites }) {
  const lines = tested.flatMap((found) => {
    const choices = suites.flatMap(({ id, data }) => {
      const [wanted, without] = [only && namesIn(id, only), namesIn(id, skip)];
      if (data.dir !== found.dir || wanted?.length === 0 || without.includes(WHOLE_FILE)) return [];
      return [{ file: data.file, only: wanted?.includes(WHOLE_FILE) ? undefined : wanted, without }];
    });
    const isOffers = found === tested.findLast(({ dir }) => dir === "." || offered?.file.startsWith(`${dir}/`));
    const chosen = offered ? (isOffers ? [{ file: offered.file, without: [] }] : []) : choices;
    return testLines(tree, found, chosen).map((line) => inPackage(found, line));
  });
  const builds = builders.flatMap((found) => found.builds.map((line) => inPackage(found, line)));
  return {
    build: builds.length > 0 ? ["sh", "-c", builds.join(" && ")] : undefined,
    test: ["sh", "-c", lines.join(" && ") || "true"],
  };
}

module.exports = { plainCommands };
