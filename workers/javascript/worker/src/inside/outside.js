"use strict";
// Notices when tests start processes, or use ports and files that other workers' tests could use too.

const childProcess = require("node:child_process");
const dgram = require("node:dgram");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { resolve, sep } = require("node:path");
const threads = require("node:worker_threads");

const WRITES = [
  "writeFile",
  "appendFile",
  "mkdir",
  "rm",
  "rmdir",
  "unlink",
  "truncate",
  "rename",
  "copyFile",
  "cp",
  "symlink",
  "open",
];

/**
 * Calls `before` ahead of a function, which otherwise keeps its name and properties.
 * @param {any} owner
 * @param {string} name
 * @param {(args: any[], self: any) => void} before
 */
function observe(owner, name, before) {
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => (before(args, self), Reflect.apply(target, self, args)),
    construct: (target, args, newTarget) => (before(args, undefined), Reflect.construct(target, args, newTarget)),
  });
}

/** Starts watching. Call it once in a process, before any of the project's code is loaded. */
function watchOutside() {
  const seen = {
    /** How many processes, connections and writes there have been, wherever they led. */
    effects: 0,
    spawns: false,
    shares: false,
    ownFolders: /** @type {string[]} */ ([]),
    servers: /** @type {Set<net.Server>} */ (new Set()),
  };
  /** The ports that the system chose for this process. Libraries such as get-port close one and listen on it again. */
  const freePorts = new Set();
  const spawned = () => {
    seen.spawns = true;
    seen.effects++;
  };
  const usesPath = (/** @type {unknown} */ file) => {
    seen.effects++;
    if (typeof file !== "string" && !(file instanceof URL)) return;
    const absolute = resolve(file instanceof URL ? decodeURIComponent(file.pathname) : file) + sep;
    seen.shares ||= !["/dev", ...seen.ownFolders].some((folder) => absolute.startsWith(folder + sep));
  };
  /** @param {any} given A port, a path, or the options that hold one. */
  const addressOf = (given) => (typeof given === "object" && given ? (given.path ?? given.port) : given);

  observe(childProcess.ChildProcess.prototype, "spawn", spawned);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) observe(childProcess, name, spawned);
  observe(threads, "Worker", spawned);
  observe(dgram.Socket.prototype, "bind", () => void (seen.shares = true));
  observe(net.Server.prototype, "listen", ([given], server) => {
    seen.effects++;
    const address = addressOf(given);
    seen.servers.add(server.once("close", () => seen.servers.delete(server)));
    if (Number(address) > 0) seen.shares ||= !freePorts.has(Number(address));
    else if (typeof address === "string" && Number.isNaN(Number(address))) usesPath(address);
    else server.prependOnceListener("listening", () => freePorts.add(server.address()?.port));
  });
  observe(net.Socket.prototype, "connect", ([given]) => {
    seen.effects++;
    const address = addressOf(Array.isArray(given) ? given[0] : given);
    if (Number.isNaN(Number(address))) usesPath(address);
    else
      seen.shares ||= ![...seen.servers].some(
        (server) => /** @type {net.AddressInfo | null} */ (server.address())?.port === Number(address),
      );
  });
  for (const name of WRITES) {
    const wrote = (/** @type {any[]} */ [first, second]) => {
      if (name !== "open" || /[wa+]/.test(String(second))) usesPath(/^(rename|copyFile|cp|symlink)$/.test(name) ? second : first);
    };
    observe(fs, name, wrote);
    observe(fs, `${name}Sync`, wrote);
    observe(fs.promises, name, wrote);
  }
  syncBuiltinESMExports();
  return seen;
}

module.exports = { watchOutside, observe };
