"use strict";
// The changes that each spell makes to a node, and the code that switches each on at run time.

const { outwards, spanOf, bare, isCall } = require("./source");
const { dotted, keyName, removedCall } = require("./names");

/** @typedef {import("./source").Node} Node */
/** @typedef {import("./source").Place} Place */
/** @typedef {import("./switches").Part} Part */
/** @typedef {[number, number]} Span */
/**
 * Offsets here count UTF-16 units.
 * @typedef {object} Change
 * @property {string} spell
 * @property {Span} span
 * @property {string} replacement
 * @property {((key: number) => Part[]) | null} switched The text of the whole node, or null where only a patch can make the change.
 * @property {[string, string]} [operator]
 * @property {number} [anchor]
 * @property {Span} [sameAs]
 */

/** @type {Record<string, string>} */
const COMPARE = { "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "===": "!==", "!==": "===" };
/** @type {Record<string, string>} */
const ARITHMETIC = { "+": "-", "-": "+", "*": "/", "/": "*", "%": "*" };
const CONNECT = { "&&": "||", "||": "&&", "??": "&&" };

/**
 * @param {{ left: Node, operator: string }} node
 * @param {string} text
 * @returns {Span}
 */
function operatorSpan(node, text) {
  const gap = /(?:\s|\/\/.*|\/\*[^]*?\*\/)*/y;
  gap.lastIndex = spanOf(node.left)[1];
  gap.exec(text);
  return [gap.lastIndex, gap.lastIndex + node.operator.length];
}

/**
 * A change that is switched by choosing between two copies of the expression.
 * @param {string} spell
 * @param {Node} node
 * @param {Span} span
 * @param {string} replacement
 * @param {string} text
 * @returns {Change}
 */
function eitherCopy(spell, node, span, replacement, text) {
  const [start, end] = spanOf(node);
  const changed = text.slice(start, span[0]) + replacement + text.slice(span[1], end);
  return {
    spell,
    span,
    replacement,
    switched: (key) => [` __kalku$().is(__kalku$().on(${key})?(${changed}):(`, [start, end], "))"],
  };
}

/** @typedef {(place: Place, text: string) => Change | undefined} Form */

/** @type {Form} */
function arm({ node, parent }) {
  if (node.type !== "SwitchCase" || !node.test || parent?.node.type !== "SwitchStatement") return undefined;
  const test = spanOf(node.test);
  const end = spanOf(node)[1];
  /** @type {Span} */
  const body = [node.consequent.length > 0 ? spanOf(node.consequent[0])[0] : end, end];
  const watch = node.test.type.endsWith("Literal") || dotted(node.test) ? "peek" : "on";
  // The switch puts the body in a block, which would hide its declarations from the other clauses.
  const isHidden = sharesDeclarations(node, parent.node);
  return {
    spell: "arm",
    span: spanOf(node),
    replacement: "",
    switched: isHidden
      ? null
      : (key) => [`case __kalku$().${watch}(${key})?{}:(`, test, `):if(!__kalku$().on(${key})){`, body, "}"],
  };
}

/**
 * @param {import("@babel/types").SwitchCase} clause
 * @param {import("@babel/types").SwitchStatement} statement
 */
function sharesDeclarations(clause, statement) {
  const namesIn = (/** @type {unknown} */ nodes) => JSON.stringify(nodes, lessPropertyNames).match(/(?<="name":")[^"]+/g) ?? [];
  const declared = clause.consequent.flatMap((child) => {
    if (child.type === "VariableDeclaration") return child.declarations.map((declarator) => declarator.id);
    return child.type === "FunctionDeclaration" || child.type === "ClassDeclaration" ? [child.id] : [];
  });
  if (declared.length === 0) return false;
  const elsewhere = new Set(namesIn(statement.cases.filter((other) => other !== clause)));
  return namesIn(declared).some((name) => elsewhere.has(name));
}

/** @type {(this: { computed?: boolean }, field: string, value: unknown) => unknown} */
function lessPropertyNames(field, value) {
  return (field === "property" || field === "key") && !this.computed ? undefined : value;
}

/** @type {Form} */
function compare({ node }, text) {
  if (node.type !== "BinaryExpression" || !Object.hasOwn(COMPARE, node.operator)) return undefined;
  const replacement = COMPARE[node.operator];
  return {
    spell: "compare",
    span: operatorSpan(node, text),
    replacement,
    switched: (key) => [
      ` __kalku$().compare(${key},"${node.operator}","${replacement}",`,
      spanOf(node.left),
      ",",
      spanOf(node.right),
      ")",
    ],
  };
}

/** @type {Form} */
function connect({ node, parent }, text) {
  if (node.type !== "LogicalExpression") return undefined;
  const to = CONNECT[node.operator];
  const at = operatorSpan(node, text);
  const [left, right] = [spanOf(node.left), spanOf(node.right)];
  /** @type {Change} */
  const change = {
    spell: "connect",
    span: at,
    replacement: to,
    switched: (key) => [
      ` __kalku$().is(__kalku$().goesOn(${key},"${node.operator}","${to}",`,
      left,
      ")?",
      right,
      ":__kalku$().held)",
    ],
  };

  // Brackets keep the operands grouped as they were, and `??` may not stand bare beside `&&`.
  const operatorOf = (/** @type {Node | undefined} */ other) => (other?.type === "LogicalExpression" ? other.operator : "");
  const bracketsLeft = to === "&&" && ["||", "??"].includes(operatorOf(node.left));
  const bracketsAll = operatorOf(parent?.node) === (to === "||" ? "&&" : "??");
  if (!bracketsLeft && !bracketsAll) return change;
  const first = bracketsLeft ? `(${text.slice(...left)})` : text.slice(...left);
  const whole = first + text.slice(left[1], at[0]) + to + text.slice(at[1], right[1]);
  const replacement = guardStatement(parent, left[0], text) + (bracketsAll ? `(${whole})` : whole);
  return { ...change, span: spanOf(node), replacement, operator: [node.operator, to], anchor: at[0] };
}

/**
 * A statement that starts with a bracket would continue a line above that has no semicolon.
 * @param {Place | null} place
 * @param {number} start
 * @param {string} text
 */
function guardStatement(place, start, text) {
  const statement = [...outwards(place)].find(({ node }) => node.type === "ExpressionStatement" && node.start === start);
  const holder = statement?.parent?.node;
  const siblings = holder?.type === "SwitchCase" ? holder.consequent : holder && "body" in holder ? holder.body : null;
  if (!statement || !Array.isArray(siblings)) return "";
  const before = siblings[siblings.findIndex((sibling) => sibling === statement.node) - 1];
  return before && text[spanOf(before)[1] - 1] !== ";" ? ";" : "";
}

/** @param {Node | undefined} node */
const isNot = (node) => node?.type === "UnaryExpression" && node.operator === "!";

/** @type {Form} */
function negate({ node, parent, field }, text) {
  const span = spanOf(node);
  if (node.type === "UnaryExpression" && isNot(node)) {
    // Dropping the inner one of `!!` is the same change, and in `!function () {}()` it is only syntax.
    if (isNot(parent?.node) || parent?.node.type === "ExpressionStatement") return undefined;
    const operand = spanOf(node.argument);
    return {
      spell: "negate",
      span,
      replacement: (/\w/.test(text[span[0] - 1]) ? " " : "") + text.slice(...operand),
      switched: (key) => [` __kalku$().not(${key},`, operand, ")"],
    };
  }
  const isCondition = field === "test" && /^(If|While|DoWhile)Statement$|^ConditionalExpression$/.test(parent?.node.type ?? "");
  const inner = bare(node);
  if (!isCondition || isNot(inner) || inner.type === "BooleanLiteral") return undefined;
  return {
    spell: "negate",
    span,
    replacement: `!(${text.slice(...span)})`,
    sameAs: inner.type === "BinaryExpression" && /^[=!]=/.test(inner.operator) ? operatorSpan(inner, text) : undefined,
    switched: (key) => [` __kalku$().condition(${key},`, span, ")"],
  };
}

/**
 * @param {Node} node
 * @param {string} written
 */
function otherValue(node, written) {
  switch (node.type) {
    case "BooleanLiteral":
      return String(!node.value);
    case "StringLiteral":
      return node.value ? written[0].repeat(2) : undefined;
    case "TemplateLiteral":
      return node.expressions.length === 0 && written.length > 2 ? "``" : undefined;
    case "NumericLiteral":
    case "BigIntLiteral": {
      const [, whole, rest] = /^(0|[1-9][\d_]*)(\.[\d_]+|n)?$/.exec(written) ?? [];
      if (!whole || (node.type === "NumericLiteral" && node.value > Number.MAX_SAFE_INTEGER)) return undefined;
      return `${BigInt(whole.replaceAll("_", "")) + 1n}${rest ?? ""}`;
    }
    default:
      return undefined;
  }
}

/** @type {Form} */
function literal({ node, parent, field }, text) {
  const around = parent?.node;
  const isName =
    ["key", "id", "source", "exported", "local", "quasi"].includes(field) && !(around && "computed" in around && around.computed);
  if (isName || around?.type === "ExpressionStatement" || !node.type.endsWith("Literal")) return undefined;
  const span = spanOf(node);
  const written = text.slice(...span);
  const replacement = otherValue(node, written);
  if (replacement === undefined) return undefined;
  /** @type {Change} */
  const change = {
    spell: "literal",
    span,
    replacement,
    switched: (key) => [` __kalku$().pick(${key},`, span, `,${replacement})`],
  };
  if (around?.type === "JSXAttribute" && node.type === "StringLiteral") {
    // Compilers differ in what they make of a line break in an attribute.
    change.switched = written.includes("\n") ? null : (key) => [`{__kalku$().pick(${key},${JSON.stringify(node.value)},"")}`];
  }
  return change;
}

/** @type {Form} */
function call({ node }) {
  const removed = removedCall(node);
  if (!removed || removed.callee.type === "Super" || dotted(removed.callee) === "require") return undefined;
  const span = spanOf(node);
  return { spell: "call", span, replacement: ";", switched: (key) => [`if(__kalku$().on(${key})){}else{`, span, "}"] };
}

/**
 * @param {Node} expression
 * @returns {boolean}
 */
function isText(expression) {
  const node = bare(expression);
  if (node.type === "BinaryExpression") return node.operator === "+" && (isText(node.left) || isText(node.right));
  if (isCall(node))
    return /(^|\.)(String|toString|toFixed|join|stringify|trim|replace|repeat|padStart|padEnd)$/.test(dotted(node.callee));
  return node.type === "StringLiteral" || node.type === "TemplateLiteral";
}

/** @type {Form} */
function arithmetic({ node, parent }, text) {
  if (node.type === "CallExpression" && node.callee.type === "MemberExpression" && /^Math\.m(in|ax)$/.test(dotted(node.callee))) {
    return eitherCopy("arithmetic", node, spanOf(node.callee.property), dotted(node.callee) === "Math.min" ? "max" : "min", text);
  }
  if (node.type !== "BinaryExpression" && node.type !== "AssignmentExpression") return undefined;
  const suffix = node.type === "AssignmentExpression" ? "=" : "";
  const operator = node.operator.slice(0, node.operator.length - suffix.length);
  const joinsText = isText(node.left) || isText(node.right) || (parent?.node.type === "BinaryExpression" && isText(parent.node));
  if (!Object.hasOwn(ARITHMETIC, operator) || (operator === "+" && joinsText)) return undefined;
  const span = operatorSpan(node, text);
  // In `a+-b` the new sign would join the next into `--`.
  const pad = (/** @type {number} */ at) => (/[-+*/]/.test(text[at]) ? " " : "");
  return eitherCopy("arithmetic", node, span, pad(span[0] - 1) + ARITHMETIC[operator] + suffix + pad(span[1]), text);
}

/** @type {Form} */
function dropWait({ node, parent, field }, text) {
  if (node.type === "AwaitExpression" && parent?.node.type !== "ReturnStatement" && field !== "body") {
    const operand = text.slice(...spanOf(node.argument));
    const guard = /^[([`]/.test(operand) ? guardStatement(parent, spanOf(node)[0], text) : "";
    return { ...eitherCopy("await", node, spanOf(node), operand, text), replacement: guard + operand };
  }
  if (node.type === "CallExpression" && dotted(node.callee) === "AbortSignal.timeout") {
    return eitherCopy("await", node, spanOf(node), "new AbortController().signal", text);
  }
  const property = parent?.node;
  const isOption =
    property?.type === "ObjectProperty" && field === "value" && !property.shorthand && parent?.parent?.field === "arguments";
  return isOption && /^timeout(Ms)?$/.test(keyName(property.key))
    ? eitherCopy("await", node, spanOf(node), "undefined", text)
    : undefined;
}

/** @type {Record<string, string>} */
const EMPTY_OF_TYPE = { TSStringKeyword: '""', TSNumberKeyword: "0", TSBooleanKeyword: "false", TSArrayType: "[]" };
/** @type {Record<string, string>} */
const EMPTY_OF_VALUE = {
  ArrayExpression: "[]",
  ObjectExpression: "({})",
  TemplateLiteral: '""',
  JSXElement: "null",
  JSXFragment: "null",
};

/**
 * The change of a returned expression to an empty value, which is a site only where the expression has no other.
 * @type {Form}
 */
function emptyAnswer(place, text) {
  const { node, parent, field } = place;
  const isArrowBody = parent?.node.type === "ArrowFunctionExpression" && field === "body" && node.type !== "BlockStatement";
  if (parent?.node.type !== "ReturnStatement" && !isArrowBody) return undefined;
  const span = spanOf(node);
  if (/^(undefined|null|void 0|\[\s*\]|\(?\{\s*\}\)?|""|''|``)$/.test(text.slice(...span))) return undefined;
  const owner = [...outwards(parent)].find((around) => "params" in around.node)?.node;
  const declared =
    owner && "returnType" in owner && owner.returnType?.type === "TSTypeAnnotation" ? owner.returnType.typeAnnotation.type : "";
  if (declared === "TSVoidKeyword") return undefined;
  const empty = EMPTY_OF_TYPE[declared] ?? EMPTY_OF_VALUE[bare(node).type] ?? "undefined";
  const written = isArrowBody ? empty : empty.replace(/^\((.*)\)$/, "$1");
  return eitherCopy("return", node, span, (/\w/.test(text[span[0] - 1]) ? " " : "") + written, text);
}

/** Where two change the same node, the earlier one's switch goes around the later one's. */
const FORMS = [emptyAnswer, dropWait, arm, call, negate, arithmetic, connect, compare, literal];

const SPELLS = ["arm", "compare", "connect", "negate", "literal", "call", "arithmetic", "return", "await"];

module.exports = { FORMS, SPELLS };
