"use strict";
// Finds the type errors that a wekufe adds, for projects whose tests fail on one.

const fs = require("node:fs");
const path = require("node:path");
const { createRequire } = require("node:module");

/** @typedef {(file: string, changed: string) => string | undefined} TypeCheck Gives the first error that the changed text has and the file has not. */

/**
 * @param {string} dir The folder of a package.
 * @returns {TypeCheck | undefined} Nothing where the package has no TypeScript with a compiler API.
 */
function typeCheck(dir) {
  const load = createRequire(path.join(dir, "package.json"));
  if (!load.resolve.paths("typescript")?.some((folder) => fs.existsSync(path.join(folder, "typescript")))) return undefined;
  /** @type {typeof import("typescript")} */
  const ts = load("typescript");
  const configFile = ts.findConfigFile?.(dir, ts.sys.fileExists);
  const config =
    configFile &&
    ts.getParsedCommandLineOfConfigFile(configFile, { noEmit: true }, { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} });
  if (!config) return undefined;

  /** @type {Map<string, string>} */
  const originals = new Map();
  let open = { file: "", text: "", version: 0 };
  const service = ts.createLanguageService({
    ...ts.sys,
    useCaseSensitiveFileNames: () => ts.sys.useCaseSensitiveFileNames,
    getCurrentDirectory: () => dir,
    getCompilationSettings: () => config.options,
    getDefaultLibFileName: ts.getDefaultLibFilePath,
    getScriptFileNames: () => [...config.fileNames.filter((name) => name.endsWith(".d.ts")), ...originals.keys()],
    getScriptVersion: (name) => String(name === open.file ? open.version : 0),
    getScriptSnapshot: (name) => ts.ScriptSnapshot.fromString(name === open.file ? open.text : (ts.sys.readFile(name) ?? "")),
  });
  const errors = (/** @type {string} */ file, /** @type {string} */ text) => {
    open = { file, text, version: open.version + 1 };
    return service
      .getSemanticDiagnostics(file)
      .map(({ code, messageText }) => `TS${code}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`);
  };

  return (file, changed) => {
    if (!/\.[cm]?tsx?$/.test(file)) return undefined;
    if (!originals.has(file)) originals.set(file, "").set(file, errors(file, fs.readFileSync(file, "utf8")).join("\n"));
    return errors(file, changed).find((error) => !originals.get(file)?.includes(error));
  };
}

module.exports = { typeCheck };
