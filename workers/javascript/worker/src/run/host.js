"use strict";
// The worker's side of a process that holds Vitest or Jest.

const path = require("node:path");
const { UserError } = require("../errors");
const { USE_FOREIGN } = require("../project/packages");
const { startNode, deathOf } = require("./process");

/**
 * @typedef {import("./process").NodeProcess & { files: import("../job").TestFile[], checksTypes: boolean, sharesSetup: boolean }} Host
 */

/**
 * @param {import("../project/packages").Tested} tested
 * @param {string} cause
 */
function cannotStart({ dir, command }, cause) {
  const tried = [command.runner, ...command.args].join(" ");
  const fix = `set test_args or test_script under [javascript] in .kalku.toml, ${USE_FOREIGN}`;
  return new UserError(
    `cannot start \`${tried}\`${dir === "." ? "" : ` in ${dir}`}: ${cause}\nIf the tests run without kalku, ${fix}.`,
  );
}

/**
 * @param {import("../protocol").Hello} hello
 * @param {import("../project/packages").Tested} tested
 * @param {import("../job").HostOptions} options
 * @returns {Promise<Host>}
 */
async function startHost(hello, tested, options) {
  const script = path.join(__dirname, "..", "inside", `${tested.command.runner}-host.js`);
  const child = startNode(hello, tested, [script, JSON.stringify(options)]);
  const ready = await child.receive();
  if (ready?.type === "ready") return { ...child, ...ready };
  child.kill();
  throw cannotStart(tested, ready?.message ?? (await deathOf(child)).log);
}

/**
 * Ends a host. One with a global setup gets the time to undo that.
 * @param {Host | undefined} host
 */
async function stopHost(host) {
  host?.close();
  if (!host?.sharesSetup) host?.kill();
  await host?.ended;
}

module.exports = { startHost, stopHost, cannotStart };
