"use strict";

/** Node saves the code that it has compiled when it exits, and most of the worker's processes are killed. Node 20 saves none. */
function saveCompileCache() {
  /** @type {{ flushCompileCache?: () => void }} */ (require("node:module")).flushCompileCache?.();
}

module.exports = { saveCompileCache };
