"use strict";

const assert = require("node:assert/strict");
const { once } = require("node:events");
const net = require("node:net");
const { test } = require("node:test");
const { watchOutside } = require("../src/inside/outside");

async function listenAndClose(port) {
  const server = net.createServer().listen({ port, host: "127.0.0.1" });
  await once(server, "listening");
  const given = server.address().port;
  await once(server.close(), "close");
  return given;
}

test("a port is shared unless the system chose it for this process", async () => {
  const fixed = await listenAndClose(0);
  const seen = watchOutside();
  await listenAndClose(await listenAndClose(0));
  assert.equal(seen.shares, false);
  await listenAndClose(fixed);
  assert.equal(seen.shares, true);
});
