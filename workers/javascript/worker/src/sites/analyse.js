"use strict";
// Finds the sites, units and loops of one file.

const { parseSource, byteOffsets, walk, outwards, spanOf, isFunction, isCall } = require("./source");
const { dotted, enclosing, statementOf, callsAround } = require("./names");
const { noiseRule } = require("./noise");
const { watchable } = require("./functions");
const { FORMS } = require("./forms");

/** @typedef {import("./source").Node} Node */
/** @typedef {import("./source").Place} Place */
/** @typedef {import("../protocol").Site} Site */
/** @typedef {import("../protocol").Unit} Unit */
/**
 * Something to write into the text, if kalku asks for its site or unit. One with neither is a loop guard.
 * @typedef {object} Probe
 * @property {Site} [site]
 * @property {Unit} [unit]
 * @property {ReturnType<typeof watchable>} [callee] For a unit, what a search for a witness needs.
 * @property {Place} place
 * @property {((mark: number, handOver?: string) => import("./switches").Part[]) | null} parts
 */

/** Calls whose arguments name modules, and are read by bundlers and loaders as text. */
const NAMES_MODULES = /^(import|require(\.\w+)?|import\.meta\.\w+)$/;
/** Modules whose functions a compiler evaluates. */
const MACROS = /^next\/font\/|[./]macro$/;

/** @param {Node} node */
function holdsNoSites(node) {
  if (node.type === "IfStatement") return dotted(node.test) === "import.meta.vitest";
  if (node.type === "NewExpression")
    return dotted(node.callee) === "URL" && node.arguments.some((given) => dotted(given) === "import.meta.url");
  if (!isCall(node)) return false;
  const callee = dotted(node.callee);
  return (
    NAMES_MODULES.test(callee) ||
    (callee === "Object.defineProperty" && node.arguments.some((given) => dotted(given) === "exports"))
  );
}

/**
 * @param {import("@babel/types").Program} program
 * @param {RegExp} from
 */
function importedNames(program, from) {
  return program.body.flatMap((statement) =>
    statement.type === "ImportDeclaration" && from.test(statement.source.value)
      ? statement.specifiers.map(({ local }) => local.name)
      : [],
  );
}

/**
 * @param {Node} body A function's.
 * @returns {(mark: number, handOver?: string) => import("./switches").Part[]} A mark of 0 leaves none.
 */
function entryProbe(body) {
  const [start, end] = spanOf(body);
  return (mark, handOver) => {
    const entered = mark ? `__kalku$().on(${mark})` : "0";
    if (body.type !== "BlockStatement")
      return [`(${entered},${handOver ? `__kalku$().watches()?${handOver}:` : ""}`, [start, end], ")"];
    const at = body.directives.length > 0 ? spanOf(body.directives[body.directives.length - 1])[1] : start + 1;
    return [[start, at], `;${entered};${handOver ? `if(__kalku$().watches())return ${handOver};` : ""}`, [at, end]];
  };
}

/**
 * Returns the probes of a file, each before those inside it. It throws if the file does not parse.
 * @param {string} file
 * @param {string} text
 * @returns {Probe[]}
 */
function analyse(file, text) {
  const { program } = parseSource(file, text);
  const byte = byteOffsets(text);
  /** @type {(span: [number, number]) => [number, number]} */
  const bytes = ([start, end]) => [byte(start), byte(end)];
  const macros = importedNames(program, MACROS);
  const imports = importedNames(program, /^/);
  const isCompiled = (/** @type {Place} */ place) =>
    [...outwards(place)].some(
      ({ node }) => node.type === "TSEnumMember" || (isCall(node) && macros.includes(dotted(node.callee))),
    );

  /** @type {Probe[]} */
  const probes = [];
  /** @type {Map<string, number>} */
  const unitNames = new Map();
  walk({ node: program, parent: null, field: "" }, (place) => {
    const { node, parent, field } = place;
    if (holdsNoSites(node)) return false;
    if (parent && field === "body" && /^(For|ForIn|ForOf|While|DoWhile)Statement$/.test(parent.node.type)) {
      probes.push({ place, parts: () => ["{__kalku$().step();", spanOf(node), "}"] });
    }
    if (
      parent &&
      field === "body" &&
      isFunction(parent.node) &&
      ![...outwards(parent.parent)].some((around) => isFunction(around.node))
    ) {
      const { name } = enclosing(place);
      unitNames.set(name, (unitNames.get(name) ?? 0) + 1);
      const [start, end] = bytes(spanOf(node));
      // TypeScript drops an import that nothing uses, and with it whatever that module does when it loads.
      const words = new Set(text.slice(...spanOf(node)).match(/[\p{ID_Continue}$]+/gu));
      const shape = imports.filter((imported) => words.has(imported)).join();
      probes.push({
        place,
        unit: { file, name: `${name}#${unitNames.get(name)}`, start, end, shape },
        callee: watchable(place, text),
        parts: entryProbe(node),
      });
    }
    for (const form of FORMS) {
      const change = form(place, text);
      if (!change) continue;
      const [start, end] = bytes(change.span);
      const around = enclosing(place);
      /** @type {Site} */
      const site = {
        file,
        start,
        end,
        replacement: change.replacement,
        spell: change.spell,
        enclosing: around.name,
        declaration: around.span && bytes(around.span),
        statement: bytes(statementOf(place)),
        noise: noiseRule(place),
        calls: callsAround(place),
        operator: change.operator,
        anchor: change.anchor && byte(change.anchor),
        same_as: change.sameAs && bytes(change.sameAs),
      };
      probes.push({ site, place, parts: isCompiled(place) ? null : change.switched });
    }
    return true;
  });
  return probes.filter(({ site }, i) => site?.spell !== "return" || !holdsAnother(site, probes, i));
}

/**
 * @param {Site} site
 * @param {Probe[]} probes
 * @param {number} index The site's own, after which come the probes inside it.
 */
function holdsAnother(site, probes, index) {
  for (let i = index + 1; i < probes.length; i++) {
    const other = probes[i].site;
    if (other && other.start >= site.end) break;
    if (other && !["return", "await", "arithmetic"].includes(other.spell)) return true;
  }
  return false;
}

module.exports = { analyse };
