"use strict";

const { startHost, stopHost } = require("./host");
const { followJob, deathOf } = require("./process");

/**
 * Jest runs its tests in the host itself.
 * @param {import("../protocol").Hello} hello
 * @param {import("../project/packages").Tested} tested
 * @param {import("../job").HostOptions} options
 * @returns {import("../job").Driver}
 */
function jestDriver(hello, tested, options) {
  /** @type {import("./host").Host | undefined} */
  let host;
  let isNew = true;
  let isBusy = false;
  let stopping = Promise.resolve();
  const started = async () => {
    await stopping;
    return (host ??= await startHost(hello, tested, options));
  };
  const recycle = () => {
    if (isBusy) host?.kill();
    if (host) stopping = stopHost(host);
    host = undefined;
    isNew = true;
  };
  return {
    start: started,
    open: async () => (await started(), isNew),
    async run(job, onEvent) {
      const running = await started();
      [isNew, isBusy] = [false, true];
      running.send(job);
      const done = await followJob(running, onEvent);
      isBusy = false;
      if (!done || done.spent) recycle();
      return done ?? deathOf(running);
    },
    recycle,
    close: () => (recycle(), stopping),
  };
}

module.exports = { jestDriver };
