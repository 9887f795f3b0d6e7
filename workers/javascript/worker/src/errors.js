"use strict";

/** An error whose message is for the user, and names the cause and the fix. */
class UserError extends Error {}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

module.exports = { UserError, messageOf };
