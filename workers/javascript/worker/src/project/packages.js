"use strict";
// The packages of a project, and which of them have tests that can see the files in scope.

const fs = require("node:fs");
const path = require("node:path");
const picomatch = require("picomatch");
const { UserError, messageOf } = require("../errors");
const { readScript, splitNodeArgs, OTHER_RUNNERS } = require("./script");

/**
 * @typedef {object} Package
 * @property {string} dir From the tree's root, with slashes.
 * @property {string} name
 * @property {string[]} needs The names of all its dependencies.
 * @property {string[]} members The globs of its workspace's packages, from its folder.
 * @property {string} [manager] Its `packageManager`.
 * @property {import("./script").TestCommand} [command]
 * @property {string} [otherRunner]
 * @property {string[]} builds
 * @property {Record<string, string>} [forMembers] The variables that its test script gives those of its workspace.
 */
/** @typedef {Package & { command: import("./script").TestCommand }} Tested */

const RUNNERS = ["vitest", "jest", "node"];
const USE_FOREIGN = "or have StrykerJS measure it through [foreign]";

/**
 * @param {string} file
 * @param {string} dir
 */
const within = (file, dir) => dir === "." || file === dir || file.startsWith(`${dir}/`);

/**
 * @param {string} dir
 * @param {any} json Its package.json.
 * @returns {string[]}
 */
function workspaceGlobs(dir, json) {
  const pnpm = path.join(dir, "pnpm-workspace.yaml");
  if (!fs.existsSync(pnpm)) return json.workspaces?.packages ?? json.workspaces ?? [];
  const [, list = ""] = /^packages:(.*(?:\r?\n(?:[ \t#-].*)?)*)/m.exec(fs.readFileSync(pnpm, "utf8")) ?? [];
  return list.replace(/#.*|^\s*- /gm, "").match(/[^\s,'"[\]]+/g) ?? [];
}

/**
 * Reports whether a package belongs to the workspace of one around it.
 * @param {Package[]} packages
 * @param {Package} inner
 */
function isMember(packages, inner) {
  return packages.some(({ dir, members }) => {
    const matches = (/** @type {string} */ glob) =>
      picomatch.isMatch(path.posix.relative(dir, inner.dir), path.posix.join(glob, "."));
    const isExcluded = members.some((glob) => glob.startsWith("!") && matches(glob.slice(1)));
    return (
      within(inner.dir, dir) && !isExcluded && members.some((glob) => !glob.startsWith("!") && matches(glob.replace(/\/$/, "")))
    );
  });
}

/**
 * @param {string} tree
 * @param {string} manifest
 * @param {import("../protocol").Settings} settings
 * @returns {Package}
 */
function readPackage(tree, manifest, settings) {
  let json;
  try {
    json = JSON.parse(fs.readFileSync(path.join(tree, manifest), "utf8").replace(/^\uFEFF/, "")) ?? {};
  } catch (error) {
    throw new UserError(`cannot read ${manifest}: ${messageOf(error)}; correct that file`);
  }
  const scripts = json.scripts ?? {};
  const needs = Object.keys({ ...json.dependencies, ...json.devDependencies, ...json.peerDependencies });
  const found = {
    dir: path.posix.dirname(manifest),
    name: json.name ?? "",
    needs,
    members: workspaceGlobs(path.join(tree, path.dirname(manifest)), json),
    manager: json.packageManager,
  };
  const main = readScript(scripts, settings.test_script ?? "test");
  if (main.command || main.otherRunner || settings.test_script) return { ...found, ...main };
  const unit = readScript(scripts, "test:unit");
  if (unit.command) return { ...found, ...unit };
  // A script that kalku cannot read may still start the runner that the package has a configuration for.
  const beside = fs.readdirSync(path.join(tree, found.dir));
  const runner = ["vitest", "jest"].find(
    (name) => beside.some((file) => file.startsWith(`${name}.config.`)) || (name === "jest" && json.jest),
  );
  return { ...found, ...main, command: runner ? { runner, args: [], nodeArgs: [], env: {} } : undefined };
}

/**
 * Returns the packages, each before those inside it.
 * @param {string} tree
 * @param {string[]} manifests
 * @param {import("../protocol").Settings} settings
 */
function readPackages(tree, manifests, settings) {
  if (settings.runner && !RUNNERS.includes(settings.runner)) {
    throw new UserError(`runner under [javascript] is "${settings.runner}"; choose "vitest", "jest" or "node"`);
  }
  const ordered = manifests.toSorted((a, b) => a.split("/").length - b.split("/").length);
  const packages = ordered.flatMap((manifest, i) => {
    try {
      return [readPackage(tree, manifest, settings)];
    } catch (error) {
      // Tests keep broken manifests as input.
      if (i > 0 && /(^|\/)(tests?|__\w+__|fixtures|templates?)\//.test(manifest)) return [];
      throw error;
    }
  });
  const [root] = packages;
  if (!root) return packages;
  const declared = packages.some(({ command, otherRunner }) => command || otherRunner)
    ? undefined
    : RUNNERS.slice(0, 2).find((name) => root.needs.includes(name));
  const runner = settings.runner ?? declared;
  if (runner && root.command?.runner !== runner) root.command = { runner, args: [], nodeArgs: [], env: {} };
  for (const found of packages) {
    const { command } = found;
    if (command && isMember([root], found)) command.env = { ...root.forMembers, ...command.env };
    if (!command || !settings.test_args) continue;
    const { nodeArgs, rest } = splitNodeArgs(settings.test_args);
    Object.assign(command, command.runner === "node" ? { nodeArgs, args: rest } : { args: settings.test_args });
  }
  return packages;
}

/**
 * The innermost package that holds a file.
 * @param {Package[]} packages
 * @param {string} file
 */
const ownerOf = (packages, file) => packages.findLast(({ dir }) => within(file, dir));

/**
 * The packages with a runner that hold one of the files, or hold a member of the workspace that depends on one that does.
 * Examples and fixtures depend on it too, but the project's test command does not run theirs.
 * @param {Package[]} packages
 * @param {string[]} files
 */
function testedBy(packages, files) {
  const affected = new Set(files.flatMap((file) => ownerOf(packages, file) ?? []));
  for (const { name } of affected) {
    for (const other of packages) if (other.needs.includes(name) && isMember(packages, other)) affected.add(other);
  }
  return /** @type {Tested[]} */ (
    packages.filter(({ dir, command }) => command && [...affected].some((inner) => within(inner.dir, dir)))
  );
}

/**
 * Says why a package's tests cannot be run, and what to do.
 * @param {Package} found
 */
function noRunner(found) {
  const manifest = path.posix.join(found.dir, "package.json");
  const other = found.otherRunner ?? found.needs.find((name) => OTHER_RUNNERS.test(name));
  const reason = other
    ? `${manifest} runs its tests with ${other}, and kalku drives only Vitest, Jest and node:test`
    : `no test script in ${manifest} starts Vitest, Jest or node --test`;
  return { reason, fix: `set test_script or runner under [javascript] in .kalku.toml if it has such tests, ${USE_FOREIGN}` };
}

module.exports = { readPackages, ownerOf, testedBy, noRunner, within, USE_FOREIGN };
