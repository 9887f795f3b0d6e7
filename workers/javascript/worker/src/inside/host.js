"use strict";
// What the processes that hold Vitest or Jest have in common.

const fs = require("node:fs");
const { createRequire, syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const path = require("node:path");
const { channel } = require("./channel");
const { saveCompileCache } = require("./compile-cache");
const { describe } = require("./recorder");

/**
 * Makes the runner read the switched text of a file. On disk it would have to be written and undone for every cast.
 * @param {Record<string, string>} texts By absolute path.
 */
function overlay(texts) {
  /** @param {any[]} args */
  const read = ([file, options]) => {
    if (typeof file !== "string" || !Object.hasOwn(texts, file)) return undefined;
    return typeof options === "string" || options?.encoding ? texts[file] : Buffer.from(texts[file]);
  };
  fs.readFileSync = new Proxy(fs.readFileSync, {
    apply: (target, self, args) => read(args) ?? Reflect.apply(target, self, args),
  });
  fs.promises.readFile = new Proxy(fs.promises.readFile, {
    apply: async (target, self, args) => read(args) ?? Reflect.apply(target, self, args),
  });
  syncBuiltinESMExports();
}

/**
 * Starts a runner, says whether that worked, and hands it the worker's messages until there are no more.
 * @param {(options: import("../job").HostOptions, load: NodeJS.Require, send: (message: object) => void) => Promise<{
 *   ready: object, handle: (message: any) => Promise<void>, close: () => Promise<unknown> }>} start
 */
async function serve(start) {
  const exit = process.exit.bind(process);
  const worker = channel(new net.Socket({ fd: 3 }));
  /** @type {import("../job").HostOptions} */
  const options = JSON.parse(process.argv.splice(2)[0]);
  overlay(JSON.parse(fs.readFileSync(options.overlay, "utf8")));
  let runner;
  try {
    runner = await start(options, createRequire(path.resolve("package.json")), worker.send);
    saveCompileCache();
    worker.send({ type: "ready", ...runner.ready });
    for (let message; (message = await worker.receive());) await runner.handle(message);
  } catch (error) {
    worker.send({ type: "error", message: describe(error) });
    await worker.receive();
  }
  await runner?.close();
  exit(0);
}

module.exports = { serve };
