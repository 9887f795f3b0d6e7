"use strict";
// Finds or installs the project's dependencies, and says what identifies them.

const { spawnSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { UserError } = require("../errors");
const { linkPackages } = require("./links");

/** @typedef {import("./packages").Package} Package */
/** @typedef {import("../protocol").Hello} Hello */

/** @type {Record<string, [number, number]>} */
const VERSIONS = { vitest: [3, 5], jest: [29, 30] };
/** The files in which package managers record what they installed. */
const RECORDS = [".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml"];

/**
 * The command that installs a package's dependencies by its lock file, and the name that users know it by.
 * @param {string} root
 * @param {Package} found
 */
function installer(root, found) {
  const read = (/** @type {string} */ file) => {
    const lock = path.join(root, found.dir, file);
    return fs.existsSync(lock) ? fs.readFileSync(lock, "utf8") : undefined;
  };
  const pinned = (/** @type {string} */ name) => new RegExp(`^${name}@(\\d[\\w.-]*)`).exec(found.manager ?? "")?.[1];
  const [pnpmLock, yarnLock] = [read("pnpm-lock.yaml"), read("yarn.lock")];
  if (pnpmLock !== undefined) {
    const version = pinned("pnpm") ?? (/^lockfileVersion: '?6/.test(pnpmLock) ? "8" : "10");
    return { name: "pnpm install", command: ["npx", "--yes", `pnpm@${version}`, "install", "--frozen-lockfile"] };
  }
  if (yarnLock?.includes("__metadata:")) {
    return {
      name: "yarn install",
      command: ["npx", "--yes", `--package=@yarnpkg/cli-dist@${pinned("yarn") ?? "4"}`, "yarn", "install", "--immutable"],
    };
  }
  if (yarnLock !== undefined)
    return { name: "yarn install", command: ["npx", "--yes", "yarn@1", "install", "--frozen-lockfile"] };
  const isLocked = (read("package-lock.json") ?? read("npm-shrinkwrap.json")) !== undefined;
  return {
    name: isLocked ? "npm ci" : "npm install",
    command: ["npm", isLocked ? "ci" : "install", "--no-audit", "--no-fund"],
    isLoose: !isLocked,
  };
}

/**
 * The variables of a command that runs in a package, as its package manager would set them.
 * @param {string} tree
 * @param {string} dir
 */
function scriptEnv(tree, dir) {
  const bins = foldersUpFrom(dir).map((folder) => path.join(tree, folder, "node_modules", ".bin"));
  return { PATH: [...bins, process.env.PATH].join(path.delimiter), PWD: path.join(tree, dir) };
}

/**
 * @param {string} dir
 * @returns {string[]}
 */
const foldersUpFrom = (dir) => (dir === "." ? ["."] : [dir, ...foldersUpFrom(path.posix.dirname(dir))]);

/**
 * @param {string[]} command
 * @param {string} cwd
 * @param {Record<string, string>} env
 * @param {string} fix
 */
function mustRun([program, ...args], cwd, env, fix) {
  const result = spawnSync(program, args, {
    cwd,
    env: { ...process.env, ...env },
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    maxBuffer: 1 << 28,
  });
  if (result.status === 0) return;
  const output = result.error?.message ?? (result.stdout + result.stderr).trim().slice(-2000);
  throw new UserError(`\`${[program, ...args].join(" ")}\` failed; ${fix}\n${output}`);
}

/**
 * Puts the dependencies within reach of the lead's tree.
 * @param {Hello} hello
 * @param {Package[]} packages
 * @param {Package[]} tested
 * @param {(message: string) => void} progress
 */
function provide(hello, packages, tested, progress) {
  const dirs = [...new Set(packages.flatMap(({ dir }) => foldersUpFrom(dir)))];
  const hasModules = (/** @type {string} */ root, /** @type {string} */ dir) =>
    fs.existsSync(path.join(root, dir, "node_modules"));
  const toInstall = new Set(
    tested.map(
      ({ dir }) =>
        packages.findLast((outer) => foldersUpFrom(dir).includes(outer.dir) && !installer(hello.tree, outer).isLoose) ??
        packages[0],
    ),
  );
  for (const found of hello.install && !hello.setup_ran ? toInstall : []) {
    if (
      hasModules(hello.origin, found.dir) ||
      hasModules(hello.tree, found.dir) ||
      packages.every(({ needs }) => needs.length === 0)
    )
      continue;
    const { name, command } = installer(hello.tree, found);
    progress(`running ${name}`);
    const env = { CI: "true", YARN_NODE_LINKER: "node-modules", HUSKY: "0" };
    mustRun(
      command,
      path.join(hello.tree, found.dir),
      env,
      "bring the lock file up to date, or install the dependencies with run.setup",
    );
    // Left in the tree, they would be copied for every worker and compared after every cast.
    const installed = path.join(hello.shared, "installed");
    for (const dir of dirs.filter((folder) => hasModules(hello.tree, folder) && !hasModules(installed, folder))) {
      fs.mkdirSync(path.join(installed, dir), { recursive: true });
      fs.renameSync(path.join(hello.tree, dir, "node_modules"), path.join(installed, dir, "node_modules"));
      linkPackages(installed, hello.tree, dir);
    }
  }
  for (const dir of dirs) linkPackages(hello.origin, hello.tree, dir);
}

/**
 * Names a package's runner with its version, or says why it cannot be used.
 * @param {string} root
 * @param {import("./packages").Tested} found
 * @param {Package[]} packages
 */
function checkRunner(root, found, packages) {
  const { runner } = found.command;
  const folders = foldersUpFrom(found.dir);
  const manifest = folders
    .map((dir) => path.join(root, dir, "node_modules", runner, "package.json"))
    .find((file) => fs.existsSync(file));
  const hasModules = folders.some((dir) => fs.existsSync(path.join(root, dir, "node_modules")));
  if (runner === "node" && (hasModules || found.needs.length === 0)) return "node:test";
  if (!manifest) {
    if (folders.some((dir) => fs.existsSync(path.join(root, dir, ".pnp.cjs")))) {
      throw new UserError(
        "kalku cannot use Yarn's Plug'n'Play; set `nodeLinker: node-modules` in .yarnrc.yml and run `yarn install`",
      );
    }
    const outer = packages.findLast((other) => folders.includes(other.dir) && !installer(root, other).isLoose) ?? found;
    const missing = hasModules ? `${runner} is not installed for` : "there is no node_modules for";
    const where = outer.dir === "." ? "" : ` in ${outer.dir}`;
    throw new UserError(
      `${missing} ${path.posix.join(found.dir, "package.json")}; run \`${installer(root, outer).name}\`${where}`,
    );
  }
  const { version } = JSON.parse(fs.readFileSync(manifest, "utf8"));
  const [oldest, newest] = VERSIONS[runner] ?? [0, 0];
  if (parseInt(version) < oldest) {
    throw new UserError(
      `${runner} ${version} is installed, and kalku drives versions ${oldest} to ${newest}; upgrade it, or have StrykerJS measure it through [foreign]`,
    );
  }
  return `${runner} ${version}`;
}

/**
 * What decides whether saved verdicts still hold. The lock files are part of the tree, which kalku compares itself.
 * @param {Hello} hello
 * @param {Package[]} packages
 */
function fingerprint(hello, packages) {
  const dirs = [...new Set(packages.flatMap(({ dir }) => foldersUpFrom(dir)))];
  const records = dirs.flatMap((dir) => RECORDS.map((record) => path.join(dir, "node_modules", record)));
  const digest = createHash("sha256").update(process.version);
  for (const record of records.filter((file) => fs.existsSync(path.join(hello.tree, file)))) {
    digest.update(record).update(fs.readFileSync(path.join(hello.tree, record)));
  }
  const outside = records.map((record) => path.join(hello.origin, record)).filter((file) => fs.existsSync(file));
  return { fingerprint: digest.digest("hex"), outside: [process.execPath, ...outside] };
}

module.exports = { provide, checkRunner, fingerprint, scriptEnv, mustRun };
