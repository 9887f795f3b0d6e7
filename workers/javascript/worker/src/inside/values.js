"use strict";
// Writes values as source text, for comparing and showing calls.

const { types } = require("node:util");

const { stringify } = JSON;
const DEEPEST = 5;
const MOST_ITEMS = 50;

/**
 * A value as source text. One that cannot be written is named by its type, as in `<Socket>`. No code of the value's is run.
 * @param {any} value
 * @returns {{ text: string, isSource: boolean }}
 */
function written(value) {
  let isSource = true;
  const named = (/** @type {string} */ type) => ((isSource = false), `<${type}>`);
  /** @type {(item: any, depth: number) => string} */
  const write = (item, depth) => {
    if (typeof item === "string") return stringify(item);
    if (typeof item === "bigint") return `${item}n`;
    if (typeof item === "symbol") return named("Symbol");
    if (typeof item === "function") return named("Function");
    if (item === null || typeof item !== "object") return Object.is(item, -0) ? "-0" : String(item);
    if (types.isProxy(item)) return named("Proxy");
    if (types.isDate(item)) return `new Date(${item.getTime()})`;
    if (types.isRegExp(item)) return `/${item.source}/${item.flags}`;
    const prototype = Object.getPrototypeOf(item);
    const type = (prototype && Object.getOwnPropertyDescriptor(prototype, "constructor")?.value?.name) || "Object";
    const list = (/** @type {unknown[]} */ items) =>
      items.length > MOST_ITEMS ? named(type) : `[${items.map((one) => write(one, depth + 1)).join(", ")}]`;
    if (depth > DEEPEST) return named(type);
    if (Array.isArray(item)) return list(item);
    if (types.isMap(item) || types.isSet(item)) return `new ${types.isMap(item) ? "Map" : "Set"}(${list([...item])})`;
    const fields = Object.entries(Object.getOwnPropertyDescriptors(item)).filter(([, { enumerable }]) => enumerable);
    if (type !== "Object" || fields.length > MOST_ITEMS || fields.some(([, field]) => !("value" in field))) return named(type);
    const entries = fields.map(
      ([key, field]) =>
        `${/^[A-Za-z$][\w$]*$/.test(key) ? key : key === "__proto__" ? `["${key}"]` : stringify(key)}: ${write(field.value, depth + 1)}`,
    );
    return entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}";
  };
  const text = write(value, 0);
  return { text, isSource };
}

/** @param {unknown[]} args */
function writtenArguments(args) {
  const given = args.slice(0, args.findLastIndex((value) => value !== undefined) + 1).map(written);
  return { text: given.map(({ text }) => text).join(", "), isSource: given.every(({ isSource }) => isSource) };
}

/**
 * What each argument that is a mock has been called with.
 * @param {any[]} args
 */
const mocksCalls = (args) =>
  args.map((given) => (typeof given === "function" && given._isMockFunction ? [...given.mock.calls] : []));

/**
 * Makes a call as its caller would have, and gives `note` its outcome once that is known.
 * @param {Function} callee
 * @param {unknown} self
 * @param {unknown[]} args
 * @param {(outcome: import("../job").CallOutcome) => void} note
 */
function watchCall(callee, self, args, note) {
  const before = writtenArguments(args).text;
  const calledBefore = mocksCalls(args);
  const end = (/** @type {boolean} */ threw, /** @type {any} */ value, /** @type {boolean} */ isAsync) => {
    const after = writtenArguments(args).text;
    const calls = mocksCalls(args).flatMap((all, i) =>
      all.slice(calledBefore[i].length).map((one) => `argument ${i + 1} with (${writtenArguments(one).text})`),
    );
    const effect =
      after !== before ? `changes its arguments to (${after})` : calls.length > 0 ? `calls ${calls.join(", then ")}` : undefined;
    const error = threw && types.isNativeError(value) ? { text: value.name, isSource: false } : undefined;
    note({ ...(error ?? written(value)), threw, isAsync, effect });
  };
  let result;
  try {
    result = Reflect.apply(callee, self, args);
  } catch (error) {
    end(true, error, false);
    throw error;
  }
  if (!types.isPromise(result)) end(false, result, false);
  else
    result.then(
      (value) => end(false, value, true),
      (error) => end(true, error, true),
    );
  return result;
}

module.exports = { written, writtenArguments, watchCall };
