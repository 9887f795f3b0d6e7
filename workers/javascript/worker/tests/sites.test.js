"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const vm = require("node:vm");
const { Runtime } = require("../src/inside/runtime");
const { analyse } = require("../src/sites/analyse");
const { switchOn } = require("../src/sites/catalogue");
const { footer } = require("../src/sites/switches");

const sitesOf = (text, file = "a.js") => analyse(file, text).flatMap(({ site }) => site ?? []);
const patch = (text, { start, end, replacement }) =>
  Buffer.from(text).toString("utf8", 0, start) + replacement + Buffer.from(text).toString("utf8", end);
const changes = (text, spell, file) =>
  sitesOf(text, file)
    .filter((site) => site.spell === spell)
    .map((site) => patch(text, site));

const TRICKY = `
const log = []
const see = (value) => (log.push(value), value)
function classify(a, b, c) {
  "use strict"
  let n = a+-b
  n *= 2
  a && b && see("é😀")
  a || b || see(c)
  switch (a) {
    case 0: see("zero")
    case 1:
    case see(2): { see(\`low\`); break }
    default: see(1.5)
  }
  if (a) see(1); else see(2)
  for (let i = 0; i < 2; i++) if (!!b) see(Math.min(i, a))
  see(a ?? b ?? c)
  if (c === null) return!a
  return typeof a === "number" ? n % 3 : see
}
const wait = async (a) => { await see(a); return a }
for (const a of [0, 1, 2, null]) for (const b of [0, 1, null]) see(classify(a, b, b))
wait(3)
`;

test("each switch does what its patch does", () => {
  const probes = analyse("a.js", TRICKY);
  const sites = sitesOf(TRICKY).map((site, i) => ({ ...site, key: i + 1 }));
  const units = probes.flatMap(({ unit }) => unit ?? []);
  const { text, unswitched } = switchOn(new Map([["a.js", { text: TRICKY, probes }]]), sites, units).switched["a.js"];
  const outcome = (code, globals) => {
    try {
      return vm.runInNewContext(`${code};JSON.stringify(log)`, globals);
    } catch (error) {
      assert.notEqual(error.name, "SyntaxError", code);
      return error.name;
    }
  };
  const switched = (active) =>
    outcome(text + footer("", []), { __kalku: new Runtime({ marks: sites.length + 1 + units.length, active }) });
  assert.deepEqual(unswitched, []);
  assert.equal(new Set(sites.map(({ spell }) => spell)).size, 9);
  assert.equal(switched(0), outcome(TRICKY));
  for (const site of sites) assert.equal(switched(site.key), outcome(patch(TRICKY, site)), patch(TRICKY, site));
});

test("brackets keep operands grouped", () => {
  assert.deepEqual(changes("x = a && b && c", "connect"), ["x = a && b || c", "x = (a || b) && c"]);
  assert.deepEqual(changes("x = a ?? b ?? c", "connect"), ["x = (a ?? b) && c", "x = (a && b) ?? c"]);
});

test("types, module paths, keys and directives have no sites", () => {
  const text = `"use client"; import a from "a" with { type: "json" }; export * from "b"; export { c } from "c";
    type T = "x" | 1; interface I { a: true } declare const d = 1;
    let e: "e" = { "key": require("f"), 2: import("g"), h: tag\`h\`, i: <p>text</p> } as Record<"j", 3>;`;
  assert.deepEqual(sitesOf(text, "a.tsx"), []);
});

test("noise has its rule", () => {
  const rules = {
    'this.logger.warn("a")': ["logging", "logging"],
    'if (a) console.log(a); throw new RangeError("a")': ["logging", "logging", "message"],
    'x = <p className={a === "on" ? "b" : cn("c")} style={{ top: 1 }} />': [
      undefined,
      undefined,
      undefined,
      "class-name",
      "class-name",
      "style",
    ],
    'throw new HttpError(404, { code: "GONE" })': [undefined, undefined],
    "try {} finally { file.close() }": ["release"],
  };
  for (const [text, wanted] of Object.entries(rules))
    assert.deepEqual(
      sitesOf(text).map(({ noise }) => noise),
      wanted,
      text,
    );
});

test("a site names what encloses it", () => {
  const text = "export class A { b() { const c = 1; return { d: () => 2 } } }\nexport const e = [3];\nA.prototype.f = () => 4";
  const literals = sitesOf(text).filter(({ spell }) => spell === "literal");
  assert.deepEqual(
    literals.map(({ enclosing }) => enclosing),
    ["A.b", "A.b.d", "e", "A.f"],
  );
  assert.equal(text.slice(...literals[2].declaration), "export const e = [3];");
});

test("the spells that are asked for by name leave text and other sites alone", () => {
  assert.deepEqual(changes('a + "b" + c; d - e', "arithmetic"), ['a + "b" + c; d + e']);
  assert.deepEqual(changes("f = (): string => a; g = () => a > b", "return", "a.ts"), ['f = (): string => ""; g = () => a > b']);
  assert.deepEqual(changes("async () => { await f({ timeout: t }); return await g() }", "await"), [
    "async () => { f({ timeout: t }); return await g() }",
    "async () => { await f({ timeout: undefined }); return await g() }",
  ]);
});

test("a case has a switch unless another uses what it declares", () => {
  const isSwitched = (other) =>
    analyse("a.js", `switch (a) { case 1: const { b } = a; return b; default: return ${other} }`).some(
      ({ site, parts }) => site?.spell === "arm" && parts,
    );
  assert.deepEqual(["a.b", "{ b: a }", "a[b]", "{ b }", "b"].map(isSwitched), [true, true, false, false, false]);
});
