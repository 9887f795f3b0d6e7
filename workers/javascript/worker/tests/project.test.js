"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { linkPackages } = require("../src/project/links");
const { readPackages, testedBy } = require("../src/project/packages");
const { readScript } = require("../src/project/script");

const read = (test, others) => readScript({ test, ...others }, "test");

test("the runner is found behind other scripts and commands", () => {
  assert.deepEqual(
    read("run-s lint test:*", { lint: "eslint .", "test:lib": "cross-env TZ=UTC jest --coverage -c 'a b.js'" }).command,
    {
      runner: "jest",
      args: ["-c", "a b.js"],
      nodeArgs: [],
      env: { TZ: "UTC" },
    },
  );
  assert.deepEqual(read("pnpm lint && npm run unit -- --dir src", { unit: "vitest run --reporter dot -u" }).command.args, [
    "--dir",
    "src",
  ]);
  assert.deepEqual(read("node --experimental-vm-modules node_modules/jest/bin/jest.js --ci").command.nodeArgs, [
    "--experimental-vm-modules",
  ]);
  assert.deepEqual(read("c8 --reporter lcov node --import tsx --test test/*.ts").command, {
    runner: "node",
    args: ["test/*.ts"],
    nodeArgs: ["--import", "tsx"],
    env: {},
  });
});

test("what a script builds first is kept, and what only checks is not", () => {
  assert.match(
    read("tsc --noEmit && jest", { pretest: "npm run build", build: "tsup src" }).builds.join(),
    /^[^,]*; tsup src\)$/,
  );
  assert.deepEqual(read("npm test"), { otherRunner: undefined, builds: [], forMembers: undefined });
});

test("pnpm's links lead to the installed packages, and to the copy of the workspace's own", (t) => {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "links-")));
  t.after(() => fs.rmSync(root, { recursive: true }));
  const at = (name) => path.join(root, name);
  const folders = [
    "user/node_modules/.pnpm/dep",
    "user/node_modules/.cache",
    "user/app/node_modules/@s",
    "user/lib",
    "tree/app",
    "tree/lib",
  ];
  for (const folder of folders) fs.mkdirSync(at(folder), { recursive: true });
  fs.symlinkSync("../../node_modules/.pnpm/dep", at("user/app/node_modules/dep"));
  fs.symlinkSync("../../../lib", at("user/app/node_modules/@s/lib"));
  for (const dir of [".", "app"]) linkPackages(at("user"), at("tree"), dir);
  assert.equal(fs.realpathSync(at("tree/app/node_modules/dep")), at("user/node_modules/.pnpm/dep"));
  assert.equal(fs.realpathSync(at("tree/app/node_modules/@s/lib")), at("tree/lib"));
  assert.deepEqual(fs.readdirSync(at("tree/node_modules")), [".pnpm"]);
});

test("a change is judged by the members that depend on it, and not by examples", (t) => {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), "members-"));
  t.after(() => fs.rmSync(root, { recursive: true }));
  const manifests = { ".": [], "libs/a": [], "libs/b": ["libs/a"], "libs/c": [], "libs/old": ["libs/a"], example: ["libs/a"] };
  for (const [name, needs] of Object.entries(manifests)) {
    const scripts = { test: name === "." ? "pnpm -r test" : "vitest" };
    const dependencies = Object.fromEntries(needs.map((need) => [need, "*"]));
    fs.mkdirSync(path.join(root, name), { recursive: true });
    fs.writeFileSync(path.join(root, name, "package.json"), JSON.stringify({ name, scripts, dependencies }));
  }
  fs.writeFileSync(
    path.join(root, "pnpm-workspace.yaml"),
    "packages:\r\n  # ours\r\n  - './libs/*'\r\n  - '!libs/old'\r\nother:\r\n  - example\r\n",
  );
  const packages = readPackages(
    root,
    Object.keys(manifests).map((dir) => path.join(dir, "package.json")),
    {},
  );
  assert.deepEqual(
    testedBy(packages, ["libs/a/index.js"]).map(({ dir }) => dir),
    ["libs/a", "libs/b"],
  );
});

test("members get the variables with which the workspace runs their scripts", (t) => {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), "variables-"));
  t.after(() => fs.rmSync(root, { recursive: true }));
  const manifests = {
    "package.json": { workspaces: ["lib"], scripts: { test: "TZ=UTC LANG=C pnpm --color -r run test" } },
    "lib/package.json": { scripts: { test: "LANG=es vitest" } },
    "example/package.json": { scripts: { test: "vitest" } },
  };
  for (const [file, json] of Object.entries(manifests)) {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), JSON.stringify(json));
  }
  assert.deepEqual(
    readPackages(root, Object.keys(manifests), {}).map(({ command }) => command?.env),
    [undefined, { TZ: "UTC", LANG: "es", FORCE_COLOR: "1" }, {}],
  );
});
