"use strict";
// Writes every wekufe of a file into its text, each behind a switch.

/** @typedef {string | [number, number]} Part New text, or a stretch of the file with the switches inside it. */
/** @typedef {{ span: [number, number], parts: Part[] }} Rewrite */

/**
 * Rewrites must nest. Of two with the same span, the earlier goes around the later.
 * @param {string} text
 * @param {Rewrite[]} rewrites
 */
function rewrite(text, rewrites) {
  const sorted = rewrites.toSorted((a, b) => a.span[0] - b.span[0] || b.span[1] - a.span[1]);
  let next = 0;
  /**
   * @param {number} start
   * @param {number} end
   * @returns {string}
   */
  const render = (start, end) => {
    let rendered = "";
    while (next < sorted.length && sorted[next].span[0] < end && sorted[next].span[1] <= end) {
      const { span, parts } = sorted[next++];
      rendered += text.slice(start, span[0]) + parts.map((part) => (typeof part === "string" ? part : render(...part))).join("");
      start = span[1];
    }
    return rendered + text.slice(start, end);
  };
  return render(0, text.length);
}

/**
 * The text that gives a file its way to the switches. It goes last, to leave directives and line numbers alone, and is hoisted.
 * A process that the worker did not start, such as a test's child, has no `__kalku` and loads the file `fallback`.
 * @param {string} fallback
 * @param {number[]} unswitched The keys of the sites that have no switch. They count as reached when the file loads.
 */
function footer(fallback, unswitched) {
  const path = JSON.stringify(fallback);
  const load = `(globalThis.process.getBuiltinModule?globalThis.process.getBuiltinModule("module").createRequire(${path}):require)(${path})`;
  const marks = unswitched.map((key) => `__kalku$().on(${key});`).join("");
  return `\n;var __kalku$r;function __kalku$(){return __kalku$r||(__kalku$r=globalThis.__kalku||${load})}${marks}\n`;
}

module.exports = { rewrite, footer };
