"use strict";
// Lets workers share what Jest compiles. Its own cache goes by absolute paths, and each worker has a tree of its own.

const { createHash, randomUUID } = require("node:crypto");
const { existsSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const path = require("node:path");

/**
 * @param {any} prototype That of Jest's ScriptTransformer.
 * @param {string} folder
 * @param {string[]} ownPaths Those that differ between workers, in the same order for each.
 */
function shareTransforms(prototype, folder, ownPaths) {
  const general = (/** @type {string} */ text) => ownPaths.reduce((result, own, i) => result.replaceAll(own, `\0${i}\0`), text);
  const mine = (/** @type {string} */ text) => ownPaths.reduce((result, own, i) => result.replaceAll(`\0${i}\0`, own), text);

  /**
   * @param {any} transformer
   * @param {[string, string, object]} args The file, its text and the options.
   */
  const entry = (transformer, args) => {
    const [file, text, options] = args;
    const { transform, rootDir, displayName } = transformer._config;
    const key = general(JSON.stringify([transform, rootDir, displayName, file, options]) + text);
    const stored = path.join(folder, createHash("sha256").update(key).digest("hex"));
    const known = existsSync(stored) ? JSON.parse(readFileSync(stored, "utf8")) : undefined;
    return {
      known: known && { ...known, code: mine(known.code), originalCode: text },
      /** @param {{ code: string, sourceMapPath: string | null }} result */
      keep(result) {
        const draft = stored + randomUUID();
        writeFileSync(draft, JSON.stringify({ code: general(result.code), sourceMapPath: result.sourceMapPath }));
        renameSync(draft, stored);
        return result;
      },
    };
  };

  const { transformSource, transformSourceAsync } = prototype;
  prototype.transformSource = function (/** @type {[string, string, object]} */ ...args) {
    const { known, keep } = entry(this, args);
    return known ?? keep(transformSource.apply(this, args));
  };
  prototype.transformSourceAsync = async function (/** @type {[string, string, object]} */ ...args) {
    const { known, keep } = entry(this, args);
    return known ?? keep(await transformSourceAsync.apply(this, args));
  };
}

/**
 * @param {any} prototype That of Jest's ScriptTransformer.
 * @param {(ms: number) => void} took Called after each file.
 */
function timeTransforms(prototype, took) {
  prototype.transformSource = new Proxy(prototype.transformSource, {
    apply(target, self, args) {
      const began = performance.now();
      const result = Reflect.apply(target, self, args);
      took(performance.now() - began);
      return result;
    },
  });
}

module.exports = { shareTransforms, timeTransforms };
