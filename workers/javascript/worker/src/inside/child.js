"use strict";
// The switches in a process or thread that a test started. It can be given nothing, not even variables, so it works through files.

const { readFileSync, appendFileSync } = require("node:fs");
const { Runtime } = require("./runtime");

/**
 * @param {string} stateFile Holds the running job.
 * @param {string} marksFile Gets a line with this process's id and a mark, for each that it leaves.
 */
module.exports = (stateFile, marksFile) => {
  const runtime = new Runtime(JSON.parse(readFileSync(stateFile, "utf8")));
  runtime.onMark = (mark) => appendFileSync(marksFile, `${process.pid} ${mark}\n`);
  return runtime;
};
