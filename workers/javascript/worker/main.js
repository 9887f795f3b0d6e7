"use strict";
// kalku's worker for JavaScript and TypeScript. It speaks docs/protocol.md on its standard input and output.

const readline = require("node:readline");
const { UserError } = require("./src/errors");
const { session } = require("./src/session");

/** @type {import("./src/protocol").Send} */
const send = (type, body) => void process.stdout.write(`${JSON.stringify({ ...body, type })}\n`);

/** @type {ReturnType<typeof session> | undefined} */
let current;

/** @param {any} request */
async function answer(request) {
  try {
    if (request.type === "hello") return send("ready", (current = session(request, send)).ready);
    if (!current || !Object.hasOwn(current.handlers, request.type))
      throw new UserError(`the JavaScript worker takes no request "${request.type}" now`);
    const reply = await current.handlers[request.type](request);
    if (reply) send(...reply);
  } catch (error) {
    send("error", {
      message:
        error instanceof UserError
          ? error.message
          : `the JavaScript worker failed: ${error instanceof Error ? error.stack : error}`,
    });
  }
}

async function main() {
  let queue = Promise.resolve();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    if (request.type === "shutdown") break;
    if (request.type === "abort") current?.abort();
    else queue = queue.then(() => answer(request));
  }
  await current?.close();
  process.exit(0);
}

main();
