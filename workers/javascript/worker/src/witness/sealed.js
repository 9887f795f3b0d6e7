"use strict";
// Runs in a sealed process. It loads one file of the project, and calls a function of it with varied arguments.

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { runInThisContext } = require("node:vm");
const { Runtime, expose } = require("../inside/runtime");
const { watchCall, writtenArguments } = require("../inside/values");
const { variations } = require("./variations");

/**
 * @typedef {object} Search
 * @property {string} file
 * @property {number} id The function's.
 * @property {number} key
 * @property {number} marks
 * @property {{ args: string, gave: string }[]} seeds The tests' calls: their arguments as source text, and the start of what they gave.
 * @property {(string | number)[]} literals
 * @property {number} ms
 */

const STEPS_IN_A_CALL = 100_000;

/**
 * Lets `require` load TypeScript, with the project's compiler and without checking it.
 * @param {NodeJS.Require} load
 */
function requireTypeScript(load) {
  /** @type {typeof import("typescript")} */
  const ts = load("typescript");
  const compilerOptions = {
    module: ts.ModuleKind.CommonJS,
    target: ts.ScriptTarget.ES2022,
    esModuleInterop: true,
    jsx: ts.JsxEmit.ReactJSX,
  };
  for (const ending of [".ts", ".tsx", ".mts", ".cts"]) {
    load.extensions[ending] = (/** @type {any} */ module, file) => {
      const fileName = file.replace(/\.[cm]ts$/, ".ts");
      const { outputText } = ts.transpileModule(fs.readFileSync(file, "utf8"), { compilerOptions, fileName });
      // TypeScript names an import by the file that it would be compiled to.
      const named = (/** @type {string} */ call, /** @type {string} */ stem) =>
        fs.existsSync(path.resolve(file, "..", `${stem}.js`)) ? call : `require("${stem}")`;
      module._compile(outputText.replace(/require\(["'](\.[^"']*)\.js["']\)/g, named), file);
    };
  }
}

/** @param {Search} search */
async function vary({ file, id, key, marks, seeds, literals, ms }) {
  const send = (/** @type {object} */ message) => fs.writeSync(3, `${JSON.stringify(message)}\n`);
  const limit = { steps: STEPS_IN_A_CALL, ms: 0 };
  const runtime = new Runtime({ marks, active: 0, loop: limit, watch: key });
  /** @type {Map<number, () => Function>} */
  const functions = new Map();
  let looped = false;
  expose(globalThis, Object.assign(runtime, { offer: functions.set.bind(functions) }));
  if (/\.[cm]?tsx?$/.test(file)) {
    const load = Module.createRequire(file);
    requireTypeScript(load);
    load(file);
  } else {
    await import(pathToFileURL(file).href);
  }
  const callee = functions.get(id)?.();
  // What ran at load would keep the value that it had without the wekufe.
  if (!callee || runtime.hits > 0) return;
  send({ type: "running" });

  /** @type {(args: string, active: number) => Promise<import("../job").CallOutcome>} */
  const outcome = (args, active) =>
    new Promise((resolve) => {
      runtime.active = active;
      runtime.onLoop = () => (looped = true);
      limit.steps += runtime.take().steps;
      try {
        watchCall(callee, undefined, runInThisContext(`[${args}]`), resolve);
      } catch {
        // watchCall has noted it.
      }
    });
  const same = (/** @type {object} */ a, /** @type {object} */ b) => JSON.stringify(a) === JSON.stringify(b);

  // This process lacks what the tests set up, such as a DOM. A call that needs that would not give what it gives there.
  const lacksGlobal = (/** @type {import("../job").CallOutcome} */ { threw, text }) => threw && text.startsWith("ReferenceError");
  const varied = [];
  for (const { args, gave } of seeds) {
    if (!(await outcome(args, 0)).text.startsWith(gave)) continue;
    varied.push(...variations(runInThisContext(`[${args}]`), literals).map((others) => writtenArguments(others).text));
  }
  const deadline = performance.now() + ms;
  // The shortest come first, so the first witness needs no shrinking.
  for (const args of [...new Set(varied)].sort((a, b) => a.length - b.length)) {
    if (performance.now() > deadline) return;
    looped = false;
    const [original, changed] = [await outcome(args, 0), await outcome(args, key)];
    if (same(original, changed) || looped || [original, changed].some(lacksGlobal)) continue;
    if (!same(original, await outcome(args, 0))) continue;
    return send({ type: "found", args, original, changed });
  }
}

process.on("unhandledRejection", () => {});
vary(JSON.parse(process.argv.splice(2)[0])).finally(() => process.exit(0));
