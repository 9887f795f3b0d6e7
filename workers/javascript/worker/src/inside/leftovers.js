"use strict";
// Tells whether a test file left anything in its process that evaluating the project's modules again does not clear.

const { observe } = require("./outside");

/** The names under which Vitest and Node keep their own state. */
const NOT_THE_PROJECTS = /vitest|jest|^Symbol\((expect|asymmetric|matchers|undici|chai)|^__kalku|^_events|^_?exitCode$/i;

function sharedObjects() {
  const classes = [Object, Array, String, Number, Function, Promise, Date, RegExp, Error, Map, Set];
  const modules = ["fs", "fs/promises", "os", "path", "http", "child_process"].map((name) => require(`node:${name}`));
  return [
    globalThis,
    process,
    process.env,
    console,
    Math,
    JSON,
    Reflect,
    ...classes,
    ...classes.map(({ prototype }) => prototype),
    ...modules,
  ];
}

/** @param {object} object */
function properties(object) {
  const keys = Reflect.ownKeys(object).filter((key) => !NOT_THE_PROJECTS.test(String(key)));
  return new Map(keys.map((key) => [key, Reflect.getOwnPropertyDescriptor(object, key)]));
}

/** Notes the state of the process, and returns a function that names something that has been left in it since. */
function watchLeftovers() {
  /** @type {Set<NodeJS.Timeout & { _destroyed?: boolean }>} */
  const timers = new Set();
  for (const name of /** @type {const} */ (["setTimeout", "setInterval"])) {
    const noting = (/** @type {any} */ target, /** @type {unknown} */ self, /** @type {unknown[]} */ args) => {
      const timer = target.apply(self, args);
      timers.add(timer);
      return timer;
    };
    Object.assign(globalThis, { [name]: new Proxy(globalThis[name], { apply: noting }) });
  }
  let listens = false;
  for (const name of ["on", "addListener", "prependListener"]) observe(process, name, () => void (listens = true));
  const before = sharedObjects().map((object) => ({ object, had: properties(object) }));
  const required = Object.keys(require.cache).length;
  const cwd = process.cwd();

  return () => {
    for (const timer of timers) if (timer._destroyed) timers.delete(timer);
    if (timers.size > 0) return "a timer";
    if (listens) return "a listener on the process";
    if (process.cwd() !== cwd) return "another working directory";
    if (Object.keys(require.cache).length !== required) return "a required module";
    for (const { object, had } of before) {
      const has = properties(object);
      for (const [key, now] of has) {
        // Node makes some globals only when they are first read.
        const old = had.get(key);
        if (!old || (!Object.is(old.value, now?.value) && !old.get)) return String(key);
      }
      if (has.size !== had.size) return "a deleted property";
    }
    return undefined;
  };
}

module.exports = { watchLeftovers };
