"use strict";
// Names the declaration, the statement and the calls around a place.

const { outwards, spanOf, bare, isFunction, isCall } = require("./source");

/** @typedef {import("./source").Node} Node */
/** @typedef {import("./source").Place} Place */

/**
 * A name or a chain of them, such as `this.log.info`. Any other expression gives "".
 * @param {Node} expression
 * @returns {string}
 */
function dotted(expression) {
  const node = bare(expression);
  switch (node.type) {
    case "Identifier":
    case "JSXIdentifier":
      return node.name;
    case "ThisExpression":
      return "this";
    case "Import":
      return "import";
    case "PrivateName":
      return `#${node.id.name}`;
    case "MetaProperty":
      return `${node.meta.name}.${node.property.name}`;
    case "MemberExpression":
    case "OptionalMemberExpression":
      return node.computed ? "" : [dotted(node.object), dotted(node.property)].filter(Boolean).join(".");
    default:
      return "";
  }
}

/** @param {Node} key */
const keyName = (key) => (key.type === "StringLiteral" || key.type === "NumericLiteral" ? String(key.value) : dotted(key));

/**
 * The name that a node declares. A variable or property inside a function counts only if it holds a function.
 * @param {Node} node
 * @param {boolean} inFunction
 */
function declaredName(node, inFunction) {
  const holds = (/** @type {Node | null | undefined} */ value) => value && (!inFunction || isFunction(bare(value)));
  switch (node.type) {
    case "FunctionDeclaration":
    case "ClassDeclaration":
      return node.id?.name ?? "default";
    case "TSEnumDeclaration":
    case "TSModuleDeclaration":
      return keyName(node.id);
    case "ObjectMethod":
    case "ClassMethod":
    case "ClassPrivateMethod":
    case "ClassProperty":
    case "ClassPrivateProperty":
    case "ClassAccessorProperty":
      return keyName(node.key);
    case "ObjectProperty":
      return isFunction(bare(node.value)) ? keyName(node.key) : "";
    case "VariableDeclarator":
      return holds(node.init) ? dotted(node.id) : "";
    case "AssignmentExpression":
      return inFunction ? "" : dotted(node.left).replace(/^(module\.)?exports\.|\bprototype\./g, "");
    case "ExportDefaultDeclaration":
      return node.declaration.type.endsWith("Declaration") ? "" : "default";
    default:
      return "";
  }
}

/**
 * The innermost named declaration around a place.
 * @param {Place} place
 * @returns {{ name: string, span?: [number, number] }}
 */
function enclosing(place) {
  const names = [];
  let inFunction = false;
  let declaration;
  for (const around of [...outwards(place)].reverse()) {
    const name = declaredName(around.node, inFunction);
    if (name) {
      names.push(name);
      declaration = around;
    }
    inFunction ||= isFunction(around.node);
  }
  // A comment stands above `export const f`, not above `f`.
  while (
    declaration?.parent &&
    /^(VariableDeclaration|Export\w+Declaration|ExpressionStatement)$/.test(declaration.parent.node.type)
  ) {
    declaration = declaration.parent;
  }
  return { name: names.join(".") || "(module)", span: declaration && spanOf(declaration.node) };
}

/**
 * The innermost statement around a place, or the header of a compound one.
 * @param {Place} place
 * @returns {[number, number]}
 */
function statementOf(place) {
  for (const { node } of outwards(place)) {
    const [start, end] = spanOf(node);
    switch (node.type) {
      case "SwitchCase":
        return [start, node.test ? spanOf(node.test)[1] : end];
      case "SwitchStatement":
        return [start, spanOf(node.discriminant)[1]];
      case "IfStatement":
        return [start, spanOf(node.test)[1]];
      case "DoWhileStatement":
        return spanOf(node.test);
      case "ArrowFunctionExpression":
      case "FunctionExpression":
        continue;
    }
    if (/(Statement|Declaration|Method|^Class\w*Property|^TSEnumMember)$/.test(node.type)) {
      const body = "body" in node && !Array.isArray(node.body) ? node.body : null;
      return [start, body ? spanOf(body)[0] : end];
    }
  }
  return spanOf(place.node);
}

/**
 * The calls that a place lies in, up to the function around it, and the one that it removes.
 * @param {Place} place
 */
function callsAround(place) {
  const calls = [];
  for (const { node } of outwards(place)) {
    if (isFunction(node)) break;
    const call = node === place.node ? removedCall(node) : node;
    if (call && (isCall(call) || call.type === "NewExpression")) calls.push(dotted(call.callee));
  }
  return calls.filter(Boolean);
}

/**
 * The call that is the whole of a statement, awaited or not.
 * @param {Node} statement
 */
function removedCall(statement) {
  if (statement.type !== "ExpressionStatement") return undefined;
  let node = bare(statement.expression);
  if (node.type === "AwaitExpression" || (node.type === "UnaryExpression" && node.operator === "void"))
    node = bare(node.argument);
  return isCall(node) ? node : undefined;
}

module.exports = { dotted, keyName, enclosing, statementOf, callsAround, removedCall };
