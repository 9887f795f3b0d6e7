"use strict";
// The functions whose calls can be compared for a witness: those at the top of a file, and the methods of classes there.

const { walk } = require("./source");

/** @typedef {import("./source").Place} Place */
/**
 * @typedef {object} Watched
 * @property {string} file
 * @property {[number, number]} span In bytes.
 * @property {string} name As a call of it is shown.
 * @property {boolean} isMethod
 * @property {"named" | "default"} [exported]
 * @property {(string | number)[]} literals
 */

const MOST_LITERALS = 20;

/** @param {Place | null | undefined} statement */
const isAtTop = (statement) => /^(Program|Export\w+Declaration)$/.test(statement?.parent?.node.type ?? "");

/**
 * How the function's own body can name it, and how a call of it is shown.
 * @param {Place} place
 * @returns {{ reference: string, name: string, statement: Place | null } | undefined}
 */
function naming(place) {
  const { node, parent } = place;
  if (node.type === "FunctionDeclaration" && node.id) return { reference: node.id.name, name: node.id.name, statement: place };
  if (parent?.node.type === "VariableDeclarator" && parent.node.id.type === "Identifier") {
    return { reference: parent.node.id.name, name: parent.node.id.name, statement: parent.parent };
  }
  const owner = parent?.parent;
  const isPlainMethod = node.type === "ClassMethod" && node.kind === "method" && !node.computed && !node.decorators?.length;
  if (!isPlainMethod || node.key.type !== "Identifier" || owner?.node.type !== "ClassDeclaration" || !owner.node.id)
    return undefined;
  const [type, method] = [owner.node.id.name, node.key.name];
  if (node.static) return { reference: `${type}.${method}`, name: `${type}.${method}`, statement: owner };
  return { reference: `${type}.prototype.${method}`, name: `<${type}>.${method}`, statement: owner };
}

/**
 * The expression that gives a function's arguments inside it.
 * @param {import("@babel/types").Function} node
 */
function argumentsOf(node) {
  if (node.type !== "ArrowFunctionExpression") return "arguments";
  const names = node.params.map((param) => {
    const target = param.type === "AssignmentPattern" ? param.left : param.type === "RestElement" ? param.argument : param;
    return target.type === "Identifier" ? (param.type === "RestElement" ? "..." : "") + target.name : "";
  });
  return names.includes("") ? undefined : `[${names}]`;
}

/**
 * @param {string} name
 * @param {Place} statement
 * @param {string} text
 * @returns {Watched["exported"]}
 */
function howExported(name, { parent }, text) {
  if (parent?.node.type !== "Program") return parent?.node.type === "ExportDefaultDeclaration" ? "default" : "named";
  const word = name.replaceAll("$", "\\$");
  if (new RegExp(`(export default|module\\.exports =) ${word};?$`, "m").test(text)) return "default";
  const listed = `(export|module\\.exports =) \\{([^}]*,)?\\s*${word}\\s*[,}]|exports\\.${word} = ${word}\\b`;
  return new RegExp(listed).test(text) ? "named" : undefined;
}

/**
 * Describes a function, and gives the code that hands its calls to the runtime when that asks for them.
 * @param {Place} place The function's body.
 * @param {string} text
 */
function watchable(place, text) {
  const owner = /** @type {Place & { node: import("@babel/types").Function }} */ (place.parent);
  const named = naming(owner);
  const args = argumentsOf(owner.node);
  if (!named?.statement || !isAtTop(named.statement) || !args || owner.node.generator) return undefined;

  /** @type {Set<string | number>} */
  const literals = new Set();
  walk(owner, ({ node }) => void ((node.type === "StringLiteral" || node.type === "NumericLiteral") && literals.add(node.value)));
  const isMethod = owner.node.type === "ClassMethod";
  const exported = isMethod ? undefined : howExported(named.name, named.statement, text);
  const isArrow = owner.node.type === "ArrowFunctionExpression";
  return {
    watched: { name: named.name, isMethod, exported, literals: [...literals].slice(0, MOST_LITERALS) },
    handOver: (/** @type {number} */ id) => `__kalku$().call(${id},${named.reference},${isArrow ? "void 0" : "this"},${args})`,
  };
}

module.exports = { watchable };
