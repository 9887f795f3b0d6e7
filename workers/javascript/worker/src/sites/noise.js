"use strict";
// The rules by which a site is not worth a test.

const { outwards, bare, isFunction, isCall } = require("./source");
const { dotted, keyName, removedCall } = require("./names");

/** @typedef {import("./source").Node} Node */
/** @typedef {import("./source").Place} Place */

const LOGGING =
  /(^|\.)(console\.\w+|[_#]?(\w*[lL]ogger|log|LOG|LOGGER|consola|winston)\.(log|trace|debug|verbose|info|warn|warning|error|fatal))$|^(debug|debuglog|process\.emitWarning)$/;
const MAKES_ERROR = /(Error|Exception)$/;
const ASSERTS = /^(assert(\.ok)?|invariant)$/;
const JOINS_CLASSES = /^(clsx|cn|cx|cva|tv|classNames|classnames|twMerge|twJoin)$/;
const MAKES_STYLES = /^(StyleSheet\.create|css|keyframes|makeStyles|createStyles|styled\.\w+)$/;
const RELEASES = /\.(close|dispose|release|destroy)$/;

/**
 * @param {Node} node
 * @returns {boolean}
 */
function onlyLogs(node) {
  if (node.type === "BlockStatement") return node.body.length > 0 && node.body.every(onlyLogs);
  const call = removedCall(node);
  return call !== undefined && LOGGING.test(dotted(call.callee));
}

/**
 * The rule for whatever lies in one field of a node.
 * @param {Place} place The child in that field.
 * @param {boolean} isText Whether the site is a string.
 */
function ruleOfField({ node, parent, field }, isText) {
  const around = parent?.node;
  if (!around) return undefined;
  if ((isCall(around) || around.type === "NewExpression") && field === "arguments") {
    const callee = dotted(around.callee);
    const isFirst = around.arguments[0] === node;
    if (LOGGING.test(callee)) return "logging";
    if (JOINS_CLASSES.test(callee) && isText) return "class-name";
    if (MAKES_STYLES.test(callee)) return "style";
    const namesError = MAKES_ERROR.test(callee) && (around.type === "NewExpression" || /^[A-Z]/.test(callee));
    const isOptions = bare(node).type === "ObjectExpression";
    if (isText && !isOptions && (namesError || (ASSERTS.test(callee) && !isFirst))) return "message";
    if (isText && around.callee.type === "Super" && inErrorClass(parent)) return "message";
    if (isText && callee === "Symbol") return "message";
  }
  if (around.type === "JSXAttribute") {
    const name = dotted(around.name);
    if (/^class$|[cC]lassName$/.test(name) && isText) return "class-name";
    if (/^(style|sx|css)$/.test(name)) return "style";
  }
  if (around.type === "JSXElement" && dotted(around.openingElement.name) === "style") return "style";
  if (around.type === "ObjectProperty" && keyName(around.key) === "className" && isText) return "class-name";
  if (around.type === "AssignmentExpression" && dotted(around.left).endsWith(".displayName")) return "message";
  if (around.type === "ThrowStatement" && isText && !isCall(node) && node.type !== "NewExpression") return "message";
  if (
    around.type === "IfStatement" &&
    field === "test" &&
    onlyLogs(around.consequent) &&
    (!around.alternate || onlyLogs(around.alternate))
  ) {
    return "logging";
  }
  return undefined;
}

/** @param {Place | null} place */
function inErrorClass(place) {
  return [...outwards(place)].some(
    ({ node }) => "superClass" in node && node.superClass && MAKES_ERROR.test(dotted(node.superClass)),
  );
}

/**
 * @param {Place} place
 * @returns {string | undefined}
 */
function noiseRule(place) {
  const call = removedCall(place.node);
  if (call) {
    const callee = dotted(call.callee);
    if (LOGGING.test(callee)) return "logging";
    if (callee === "Error.captureStackTrace") return "message";
    return RELEASES.test(callee) && place.parent?.field === "finalizer" ? "release" : undefined;
  }
  let isText = place.node.type === "StringLiteral" || place.node.type === "TemplateLiteral";
  for (const around of outwards(place)) {
    if (isFunction(around.node)) break;
    const rule = ruleOfField(around, isText);
    if (rule) return rule;
    // A string that is compared decides something, wherever the result goes.
    const parent = around.parent?.node;
    if (parent?.type === "BinaryExpression" && parent.operator !== "+") isText = false;
  }
  return undefined;
}

module.exports = { noiseRule };
