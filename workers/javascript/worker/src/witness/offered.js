"use strict";
// Writes a witness as a test in the project's own framework.

const fs = require("node:fs");
const path = require("node:path");
const { createHash } = require("node:crypto");

/**
 * @param {object} given
 * @param {string} given.tree
 * @param {import("../protocol").Site} given.site
 * @param {import("../sites/functions").Watched} given.callee
 * @param {string} given.beside A test file that reaches the site, whose folder and ending the runner accepts.
 * @param {string} given.runner
 * @param {string} given.args
 * @param {import("../job").CallOutcome} given.outcome
 * @returns {import("../protocol").OfferedTest | undefined}
 */
function offeredTest({ tree, site, callee, beside, runner, args, outcome }) {
  if (!callee.exported || (!outcome.isSource && !outcome.threw) || outcome.effect) return undefined;
  const model = fs.readFileSync(path.join(tree, beside), "utf8");
  const isModule = runner === "vitest" || /^import\s/m.test(model);
  const bring = (/** @type {string} */ names, /** @type {string} */ from) =>
    isModule ? `import ${names} from ${JSON.stringify(from)};` : `const ${names} = require(${JSON.stringify(from)});`;

  const relative = `./${path.posix.relative(path.posix.dirname(beside), callee.file)}`.replace("./../", "../");
  // The model shows how this project names a TypeScript file in an import.
  const ending = /from ["']\.[^"']*?(\.[cm]?[jt]sx?)?["']/.exec(model)?.[1] ?? "";
  const from = ending.includes("t") ? relative : relative.replace(/\.[cm]?tsx?$/, ending);
  const call = `${callee.name}(${args})`;
  const value = outcome.isAsync ? `await ${call}` : call;
  const lines = [];
  let check;
  if (runner === "node") {
    lines.push(bring("assert", "node:assert/strict"), bring("{ test }", "node:test"));
    check = outcome.threw
      ? `${outcome.isAsync ? "await assert.rejects" : "assert.throws"}(() => ${call});`
      : `assert.deepEqual(${value}, ${outcome.text});`;
  } else {
    if (runner === "vitest" || model.includes("@jest/globals"))
      lines.push(bring("{ expect, test }", runner === "vitest" ? "vitest" : "@jest/globals"));
    const throws = outcome.isAsync ? `await expect(${call}).rejects.toThrow();` : `expect(() => ${call}).toThrow();`;
    check = outcome.threw ? throws : `expect(${value}).toEqual(${outcome.text});`;
  }
  lines.push(bring(callee.exported === "default" ? callee.name : `{ ${callee.name} }`, from));

  const tag = createHash("sha256")
    .update(JSON.stringify([site.file, site.start, site.end, site.replacement]))
    .digest("hex")
    .slice(0, 6);
  const [suffix] = /([._-](test|spec))?\.\w+$/.exec(beside) ?? [".test.js"];
  const name = call.length > 80 ? callee.name : call;
  const body = `test(${JSON.stringify(name)}, ${outcome.isAsync ? "async " : ""}() => {\n  ${check}\n});`;
  return {
    file: path.posix.join(path.posix.dirname(beside), `${callee.name}-${tag}${suffix}`),
    name,
    text: `${lines.join("\n")}\n\n// This pins today's behaviour. Check that it is the behaviour you want.\n${body}\n`,
  };
}

module.exports = { offeredTest };
