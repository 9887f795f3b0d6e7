"use strict";
// A source file as the parser sees it, and the way from its offsets to the protocol's bytes.

const { parse } = require("@babel/parser");

/** @typedef {import("@babel/types").Node} Node */
/** @typedef {import("@babel/parser").ParserPlugin} Plugin */
/** @typedef {{ node: Node, parent: Place | null, field: string }} Place A node, and the field of its parent that holds it. */

/**
 * The syntaxes that a file with this name may be written in, likeliest first.
 * @param {string} file
 * @returns {Plugin[][]}
 */
function dialects(file) {
  /** @type {Plugin[][]} */
  let languages = [["jsx"], ["jsx", "flow"]];
  if (/\.[cm]?ts$/.test(file)) languages = [["typescript"]];
  if (file.endsWith(".tsx")) languages = [["typescript", "jsx"]];
  /** @type {Plugin[]} */
  const decorators = ["decorators-legacy", "decorators"];
  return languages.flatMap((language) =>
    decorators.map((kind) => [
      ...language,
      kind,
      "decoratorAutoAccessors",
      "deprecatedImportAssert",
      "explicitResourceManagement",
    ]),
  );
}

/**
 * @param {string} file
 * @param {string} text
 * @returns {import("@babel/types").File}
 */
function parseSource(file, text) {
  let firstError;
  for (const plugins of dialects(file)) {
    try {
      // The parser takes a byte order mark for a space, after which it allows no #! line.
      return parse(text.replace(/^\uFEFF#!/, " //"), {
        plugins,
        sourceType: "unambiguous",
        allowReturnOutsideFunction: true,
        allowUndeclaredExports: true,
        createParenthesizedExpressions: true,
        attachComment: false,
        // What it can recover from, such as a name declared twice, is for the project's own tools to judge.
        errorRecovery: true,
      });
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}

/**
 * Returns a function from an offset in UTF-16 units to one in bytes.
 * @param {string} text
 * @returns {(offset: number) => number}
 */
function byteOffsets(text) {
  if (Buffer.byteLength(text) === text.length) return (offset) => offset;
  const bytes = new Uint32Array(text.length + 1);
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    const isHalfOfPair = unit >= 0xd800 && unit <= 0xdfff;
    bytes[i + 1] = bytes[i] + (unit < 0x80 ? 1 : unit < 0x800 || isHalfOfPair ? 2 : 3);
  }
  return (offset) => bytes[offset];
}

const TYPE_FIELDS = new Set([
  "typeAnnotation",
  "returnType",
  "typeParameters",
  "typeArguments",
  "superTypeParameters",
  "implements",
]);
const NO_CODE =
  /^(Import|ExportAll|TSInterface|TSTypeAlias|TSImportEquals|Interface)Declaration$|^(TSDeclare|TSIndexSignature|Declare|TypeAlias|OpaqueType|ImportAttribute)/;

/**
 * Visits every node that is code, and no type or import. Where visit returns false, it goes no deeper.
 * @param {Place} place
 * @param {(place: Place) => boolean | void} visit
 */
function walk(place, visit) {
  const { node } = place;
  if (NO_CODE.test(node.type) || ("declare" in node && node.declare) || visit(place) === false) return;
  for (const [field, value] of Object.entries(node)) {
    if (typeof value !== "object" || TYPE_FIELDS.has(field)) continue;
    for (const child of Array.isArray(value) ? value : [value]) {
      if (typeof child?.type === "string") walk({ node: child, parent: place, field }, visit);
    }
  }
}

/**
 * Yields a place and then those around it.
 * @param {Place | null} place
 */
function* outwards(place) {
  for (; place; place = place.parent) yield place;
}

/**
 * @param {Node} node
 * @returns {[number, number]}
 */
const spanOf = (node) => [node.start ?? 0, node.end ?? 0];

/**
 * The expression inside any brackets and type assertions.
 * @param {Node} node
 * @returns {Node}
 */
function bare(node) {
  switch (node.type) {
    case "ParenthesizedExpression":
    case "TSAsExpression":
    case "TSSatisfiesExpression":
    case "TSNonNullExpression":
    case "TSTypeAssertion":
      return bare(node.expression);
    default:
      return node;
  }
}

/**
 * @param {Node} node
 * @returns {node is import("@babel/types").Function}
 */
const isFunction = (node) =>
  /^(Function(Declaration|Expression)|ArrowFunctionExpression|(Object|Class|ClassPrivate)Method)$/.test(node.type);

/**
 * @param {Node} node
 * @returns {node is import("@babel/types").CallExpression | import("@babel/types").OptionalCallExpression}
 */
const isCall = (node) => node.type === "CallExpression" || node.type === "OptionalCallExpression";

module.exports = { parseSource, byteOffsets, walk, outwards, spanOf, bare, isFunction, isCall };
