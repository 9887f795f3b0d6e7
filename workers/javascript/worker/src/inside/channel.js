"use strict";
// JSON messages, one on a line, between the worker and its processes.

const { parse, stringify } = JSON;

/** @param {import("node:stream").Duplex} stream */
function channel(stream) {
  /** @type {any[]} */
  const inbox = [];
  let rest = "";
  let isClosed = false;
  let wake = () => {};
  stream.setEncoding("utf8");
  stream.on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) inbox.push(parse(line));
    wake();
  });
  // An error is followed by close.
  stream.on("error", () => {});
  stream.on("close", () => {
    isClosed = true;
    wake();
  });
  return {
    /** @param {object} message */
    send: (message) => void stream.write(`${stringify(message)}\n`),
    /** @returns {Promise<any>} The next message, or undefined once the other side has gone. */
    async receive() {
      while (inbox.length === 0 && !isClosed) await new Promise((resolve) => (wake = () => resolve(undefined)));
      return inbox.shift();
    },
    close: () => void stream.destroy(),
  };
}

module.exports = { channel };
