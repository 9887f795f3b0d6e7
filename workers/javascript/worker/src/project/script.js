"use strict";
// Reads from a package's scripts which runner it starts, with which arguments, and what it builds first.

const { parse, quote } = require("shell-quote");

/**
 * @typedef {object} TestCommand
 * @property {string} runner
 * @property {string[]} args The runner's own, less those that only shape its output.
 * @property {string[]} nodeArgs
 * @property {Record<string, string>} env
 */
/** @typedef {{ words: string[], env: Record<string, string>, script: string }} Step One simple command, and the script that it is written in. */

const MANAGERS = /^(npm|pnpm|yarn|bun)$/;
const WRAPPERS = /^(npx|env|cross-env|c8|nyc)$/;
const RUNNER_FILES = /(?:^|\/)(jest|vitest)(?:\.m?js)?$/;
/** Runners that are known by name and not driven. */
const OTHER_RUNNERS =
  /^(_?mocha|ava|tap|tape|jasmine|karma|uvu|qunit|borp|playwright|cypress|react-scripts|craco|ng|wtr|web-test-runner|lab)$/;
const BUILDS = /^(tsc|tsup|tsdown|rollup|rolldown|unbuild|esbuild|babel|swc|webpack|microbundle|bunchee|tshy)$/;

/** Options that choose reports, coverage, watching or workers. The second list takes a value. */
const DROPPED_FLAGS =
  /^(run|watch|-w|-u|-i|--(no-)?(run|watch|watchAll|update|updateSnapshot|ui|runInBand|verbose|silent|colors?|bail|cache|forceExit|detectOpenHandles|logHeapUsage|collectCoverage|coverage[.\w]*|experimental-test-coverage|test|test-update-snapshots))(=|$)/;
const DROPPED_OPTIONS =
  /^--(reporters?|outputFile[.\w]*|maxWorkers|max-workers|coverage(Reporters|Directory|Provider)|bail|test-(reporter|coverage|concurrency)[-\w]*)(=|$)/;
const NODE_OPTIONS_WITH_VALUE =
  /^(-r|-C|--(require|import|loader|experimental-loader|conditions|env-file|test-(name-pattern|skip-pattern|timeout)))$/;

/**
 * Splits a script into simple commands, and follows those that run other scripts of the package.
 * @param {Record<string, string>} scripts
 * @param {string} name
 * @param {string[]} [callers]
 * @returns {Step[]}
 */
function steps(scripts, name, callers = []) {
  if (typeof scripts[name] !== "string" || callers.includes(name)) return [];
  /** @type {string[][]} */
  const commands = [[]];
  for (const token of parse(scripts[name], process.env)) {
    if (typeof token === "string") commands[commands.length - 1].push(token);
    else if ("pattern" in token) commands[commands.length - 1].push(token.pattern);
    else commands.push([]);
  }
  const follow = (/** @type {string} */ other) => steps(scripts, other, [...callers, name]);
  const own = commands.flatMap((command) => {
    const { words, env } = unwrap(command);
    let inner;
    if (/^(run-[sp]|npm-run-all2?)$/.test(words[0])) {
      const isNamed = (/** @type {string} */ word) => (/** @type {string} */ other) =>
        other === word || (word.endsWith("*") && other.startsWith(word.replace(/\*+$/, "")));
      inner = words.slice(1).flatMap((word) => Object.keys(scripts).filter(isNamed(word)).flatMap(follow));
    } else if (MANAGERS.test(words[0]) || words[1] === "--run") {
      const at = words.findIndex((word, i) => i > 0 && !/^(-|run$|run-script$)/.test(word));
      const isRecursive = words.some((word) => /^(-r|--recursive|-ws|--workspaces|--filter.*|-F|workspaces?)$/.test(word));
      // pnpm hands this option on as a variable, and snapshots may hold the colours.
      if (words[0] === "pnpm" && words.slice(0, at < 0 ? undefined : at).includes("--color")) env.FORCE_COLOR = "1";
      if (isRecursive || at < 0) return [{ words, env, script: name }];
      const passed = words.slice(at + 1).filter((word) => word !== "--");
      if (!Object.hasOwn(scripts, words[at]))
        return [{ words: words[at] === "exec" ? passed : [words[at], ...passed], env, script: name }];
      inner = follow(words[at]);
      inner.at(-1)?.words.push(...passed);
    }
    return inner?.map((step) => ({ ...step, env: { ...env, ...step.env } })) ?? [{ words, env, script: name }];
  });
  return [...follow(`pre${name}`), ...own.filter((step) => step.words.length > 0)];
}

/**
 * Takes the variables, and commands such as cross-env, off the front of a command.
 * @param {string[]} command
 */
function unwrap(command) {
  const words = [...command];
  /** @type {Record<string, string>} */
  const env = {};
  while (words.length > 0) {
    const assignment = /^(\w+)=([^]*)$/.exec(words[0]);
    if (assignment) env[assignment[1]] = assignment[2];
    else if (/^(c8|nyc)$/.test(words[0]))
      words.splice(0, Math.max(0, words.findIndex((word) => /^(node|tsx|jest|vitest|npm|mocha|ava)$/.test(word)) - 1));
    else if (!WRAPPERS.test(words[0]) && !words[0].startsWith("-")) break;
    words.shift();
  }
  return { words, env };
}

/** @param {string[]} args */
function withoutOutputOptions(args) {
  const kept = [];
  for (let i = 0; i < args.length; i++) {
    const hasValue = !args[i].includes("=") && (args[i] !== "--bail" || /^\d+$/.test(args[i + 1]));
    if (DROPPED_OPTIONS.test(args[i])) i += hasValue ? 1 : 0;
    else if (!DROPPED_FLAGS.test(args[i])) kept.push(args[i]);
  }
  return kept;
}

/**
 * Parts the arguments of node into its own options and the rest.
 * @param {string[]} args
 */
function splitNodeArgs(args) {
  const nodeArgs = [];
  const rest = [];
  for (let i = 0; i < args.length; i++) {
    if (!args[i].startsWith("-") || RUNNER_FILES.test(rest[0] ?? "")) rest.push(args[i]);
    else nodeArgs.push(args[i], ...(NODE_OPTIONS_WITH_VALUE.test(args[i]) ? [args[++i]] : []));
  }
  return { nodeArgs, rest };
}

/**
 * @param {Step} step
 * @returns {TestCommand | undefined}
 */
function testCommand({ words: [program, ...args], env }) {
  const direct = RUNNER_FILES.exec(program)?.[1];
  if (direct) return { runner: direct, args: withoutOutputOptions(args), nodeArgs: [], env };
  if (program !== "node" && program !== "tsx") return undefined;
  const { nodeArgs, rest } = splitNodeArgs(withoutOutputOptions(args));
  if (program === "tsx") nodeArgs.unshift("--import", "tsx");
  const started = RUNNER_FILES.exec(rest[0] ?? "")?.[1];
  if (started) return { runner: started, args: rest.slice(1), nodeArgs, env };
  return args.includes("--test") ? { runner: "node", args: rest, nodeArgs, env } : undefined;
}

/**
 * A recursive pnpm command goes by these variables to leave out the script that it is part of.
 * @param {string} name
 * @param {string} line
 */
const asScript = (name, line) => `(export npm_lifecycle_event=${quote([name])} PNPM_SCRIPT_SRC_DIR="$PWD"; ${line})`;

/**
 * @param {Record<string, string>} scripts
 * @param {string} name
 * @returns {{ command?: TestCommand, otherRunner?: string, builds: string[], forMembers?: Record<string, string> }} builds are the shell
 * commands that compile before the tests. forMembers has the variables with which it runs the test scripts of a workspace.
 */
function readScript(scripts, name) {
  /** @type {Set<string>} */
  const builds = new Set();
  let otherRunner;
  let forMembers;
  for (const step of steps(scripts, name)) {
    const command = testCommand(step);
    if (command) return { command, builds: [...builds] };
    const [program, ...args] = step.words;
    const compiles = BUILDS.test(program) && !args.includes("--noEmit") && !/lint|check|types/.test(step.script);
    if (compiles || (/^(pnpm|npm|yarn|turbo|lerna|vite)$/.test(program) && args.includes("build")))
      builds.add(asScript(step.script, step.script === name ? quote(step.words) : scripts[step.script]));
    if (/^(pnpm|npm|yarn|turbo|lerna|nx)$/.test(program) && args.includes(name)) forMembers = step.env;
    if (OTHER_RUNNERS.test(program) || (/^(bun|deno)$/.test(program) && args[0] === "test")) otherRunner ??= program;
  }
  return { otherRunner, builds: [...builds], forMembers };
}

module.exports = { readScript, splitNodeArgs, OTHER_RUNNERS };
