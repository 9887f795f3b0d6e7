"use strict";
// The runtime of a job that looks for a witness. It notes the calls during which the site ran.

const { Runtime } = require("./runtime");
const { watchCall, writtenArguments } = require("./values");

const MOST_CALLS = 300;
const MOST_WATCHED = 5000;

class CallRecorder extends Runtime {
  /** In the order in which they ended. @type {import("../job").Call[]} */
  #calls = [];
  #watched = 0;
  #isInside = false;
  #effects;

  /**
   * @param {import("../job").Job} job
   * @param {() => number} effects Counts what has been done outside the process.
   */
  constructor(job, effects) {
    super(job);
    this.#effects = effects;
  }

  /** A function that is told yes hands its call to `call`, which enters it again. That time it is told no. */
  watches() {
    const wasInside = this.#isInside;
    this.#isInside = false;
    return !wasInside && this.#calls.length < MOST_CALLS && this.#watched++ < MOST_WATCHED;
  }

  /**
   * @param {number} id
   * @param {Function} callee
   * @param {unknown} self
   * @param {ArrayLike<unknown>} given
   */
  call(id, callee, self, given) {
    const args = Array.from(given);
    const [written, hits, effects] = [writtenArguments(args), this.hits, this.#effects()];
    this.#isInside = true;
    try {
      return watchCall(callee, self, args, (outcome) => {
        if (this.hits > hits) this.#calls.push({ id, args: written, outcome, isHarmless: this.#effects() === effects });
      });
    } finally {
      this.#isInside = false;
    }
  }

  take() {
    return { ...super.take(), calls: this.#calls.splice(0) };
  }
}

module.exports = { CallRecorder };
