"use strict";
// What switched code calls. Tests may mock anything, so it uses no built-in function that it has not kept beforehand.

const clock = process.hrtime.bigint;

/** The flags of a mark. A site with only REACHED would have given the same result with its wekufe. */
const REACHED = 1;
const MAY_DIFFER = 2;
const DIFFERS = 4;

/** @type {Record<string, (a: any, b: any) => boolean>} */
const OPERATORS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a == b,
  "!=": (a, b) => a != b,
  "===": (a, b) => a === b,
  "!==": (a, b) => a !== b,
};

/** @param {unknown} value */
const isPrimitive = (value) => value === null || (typeof value !== "object" && typeof value !== "function");

class Runtime {
  /** The left operand that goesOn was last given. @type {unknown} */
  held;
  /** Called when a mark is first left. @type {((mark: number) => void) | undefined} */
  onMark;
  /** Called when the loop guard ends the cast. @type {(() => void) | undefined} */
  onLoop;
  /** How often the site that a search for a witness is about has run. */
  hits = 0;
  #watch;
  #flags;
  #marked;
  #count = 0;
  #steps = 0;
  #stepsTaken = 0;
  #began = clock();
  #loop;

  /** @param {Pick<import("../job").Job, "marks" | "active" | "loop" | "watch">} job */
  constructor({ marks, active, loop, watch }) {
    this.#watch = watch;
    this.active = active;
    this.#flags = new Uint8Array(marks);
    this.#marked = new Int32Array(marks);
    this.#loop = loop?.steps ? loop : { steps: Infinity, ms: 0 };
  }

  /**
   * @param {number} mark
   * @param {number} flags
   */
  #mark(mark, flags) {
    if (this.#flags[mark] === 0) {
      this.#marked[this.#count++] = mark;
      this.onMark?.(mark);
    }
    this.#flags[mark] |= flags;
    if (mark === this.#watch) this.hits++;
    return mark === this.active;
  }

  /** @param {number} mark */
  on(mark) {
    return this.#mark(mark, REACHED | MAY_DIFFER);
  }

  /**
   * Like on, but a site whose wekufe is off does not count as reached.
   * @param {number} key
   */
  peek(key) {
    return key === this.active && this.on(key);
  }

  /**
   * Lets a switch start with a name, where a bracket could continue the line above.
   * @param {unknown} value
   */
  is(value) {
    return value;
  }

  /**
   * @param {number} key
   * @param {unknown} original
   * @param {unknown} changed
   */
  pick(key, original, changed) {
    return this.on(key) ? changed : original;
  }

  /**
   * @param {number} key
   * @param {unknown} value
   */
  condition(key, value) {
    return this.#mark(key, REACHED | MAY_DIFFER | DIFFERS) ? !value : value;
  }

  /**
   * @param {number} key
   * @param {unknown} operand
   */
  not(key, operand) {
    return this.#mark(key, REACHED | MAY_DIFFER | DIFFERS) ? operand : !operand;
  }

  /**
   * @param {number} key
   * @param {string} original
   * @param {string} changed
   * @param {unknown} a
   * @param {unknown} b
   */
  compare(key, original, changed, a, b) {
    let flags = REACHED | MAY_DIFFER | DIFFERS;
    if (original[0] === "<" || original[0] === ">") {
      // Comparing an object runs its code, so that is done only once.
      if (!isPrimitive(a) || !isPrimitive(b) || typeof a === "symbol" || typeof b === "symbol") flags = REACHED | MAY_DIFFER;
      else if (OPERATORS[original](a, b) === OPERATORS[changed](a, b)) flags = REACHED;
    }
    return OPERATORS[this.#mark(key, flags) ? changed : original](a, b);
  }

  /**
   * Reports whether a logical operator goes on to its right operand.
   * @param {number} key
   * @param {string} original
   * @param {string} changed
   * @param {unknown} left
   */
  goesOn(key, original, changed, left) {
    const operator = this.on(key) ? changed : original;
    this.held = left;
    return operator === "&&" ? !!left : operator === "||" ? !left : left === null || left === undefined;
  }

  /** Reports whether a function should hand its call over, which it does only in a search for a witness. */
  watches() {
    return false;
  }

  /** Is given each function at the top of a file, for a search that makes calls of its own. */
  offer() {}

  /** Counts a pass through a loop. */
  step() {
    if (++this.#steps > this.#loop.steps && clock() - this.#began >= this.#loop.ms * 1e6) {
      this.onLoop?.();
      this.onLoop = undefined;
      throw new Error("kalku ended a loop that ran far longer than it does without the change");
    }
  }

  /**
   * Returns what was marked and counted since the last call.
   * @returns {import("../job").Trace}
   */
  take() {
    /** @type {[number, number][]} */
    const marks = [];
    for (let i = 0; i < this.#count; i++) {
      marks[i] = [this.#marked[i], this.#flags[this.#marked[i]]];
      this.#flags[this.#marked[i]] = 0;
    }
    const steps = this.#steps - this.#stepsTaken;
    this.#count = 0;
    this.#stepsTaken = this.#steps;
    return { marks, steps };
  }
}

/**
 * @param {object} global
 * @param {Runtime} runtime
 */
function expose(global, runtime) {
  Object.defineProperty(global, "__kalku", { value: runtime, configurable: true, writable: true });
}

module.exports = { Runtime, expose, REACHED, MAY_DIFFER, DIFFERS };
