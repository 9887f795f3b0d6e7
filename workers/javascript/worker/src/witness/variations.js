"use strict";
// Arguments near those that the tests gave.

const { types } = require("node:util");

const MOST_MARKS = 5;

/**
 * Values of the same type as this one, each differing from it in one place.
 * @param {any} value
 * @param {(string | number)[]} hints The literals of the function, and the other values in the call.
 * @returns {unknown[]}
 */
function near(value, hints) {
  if (typeof value === "boolean") return [!value];
  if (typeof value === "number")
    return [0, value, ...hints.filter((hint) => typeof hint === "number")].flatMap((n) => [n, n + 1, n - 1]);
  if (typeof value === "string") {
    const texts = hints.filter((hint) => typeof hint === "string");
    return [
      "",
      "a",
      value.slice(0, 1),
      value.slice(1),
      value.slice(0, -1),
      // Code that takes text apart looks at what lies beside a separator, wherever it cuts.
      ...["1", ...new Set(texts.join("").match(/\W/g))]
        .slice(0, MOST_MARKS)
        .map((mark) => value.replace(/\w(?=\W)/g, () => mark)),
      ...texts.flatMap((text) => [text, text + value, value + text]),
    ];
  }
  if (Array.isArray(value))
    return [[], value.slice(0, 1), value.slice(1), [...value, ...value.slice(0, 1)], ...eachVaried(value, hints)];
  if (value === null || typeof value !== "object" || types.isDate(value) || types.isRegExp(value)) return [];
  return Object.keys(value).flatMap((key) => near(value[key], hints).map((other) => ({ ...value, [key]: other })));
}

/**
 * @param {unknown[]} items
 * @param {(string | number)[]} hints
 */
const eachVaried = (items, hints) => items.flatMap((item, i) => near(item, hints).map((other) => items.with(i, other)));

/**
 * @param {unknown[]} args
 * @param {(string | number)[]} literals
 */
function variations(args, literals) {
  const own = args.flatMap((value) =>
    Array.isArray(value) ? [value.length, ...value] : typeof value === "string" ? [value.length, value] : [value],
  );
  return eachVaried(args, [...literals, ...own.filter((value) => typeof value === "number" || typeof value === "string")]);
}

module.exports = { variations };
