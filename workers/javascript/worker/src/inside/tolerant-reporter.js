"use strict";
// A reporter for `node --test` under which the tests named in KALKU_RED_TESTS may fail. Node 20 cannot leave a test out by name.

const { uniqueNames, describe } = require("./recorder");

/** @param {AsyncIterable<{ type: string, data: any }>} events */
module.exports = async function* report(events) {
  const red = new Set(JSON.parse(process.env.KALKU_RED_TESTS ?? "[]"));
  const unique = uniqueNames();
  /** @type {string[]} */
  const titles = [];
  let status = 0;
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    const name = kind === "suite" ? "" : unique([...titles.slice(0, data.nesting), data.name]);
    if (type === "test:pass" || data.todo || error?.failureType === "subtestsFailed" || red.has(name)) continue;
    status = 1;
    yield `${data.name}: ${describe(error)}\n`;
  }
  process.on("exit", () => (process.exitCode = status));
};
