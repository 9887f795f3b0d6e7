"use strict";
// Gives the tree a node_modules of links, so that the installed one is neither copied nor written to.

const fs = require("node:fs");
const path = require("node:path");

/** The folders in node_modules that tools write their caches to. */
const CACHES = /^\.(cache|tmp|vite|vite-temp|vitest|vitest-cache|experimental-vitest-cache)$/;

/**
 * @param {string} installed The folder that stands where the tree's root does, and holds the node_modules folders.
 * @param {string} tree
 * @param {string} dir A folder from that root, whose node_modules is linked.
 */
function linkPackages(installed, tree, dir) {
  const roots = [installed, fs.realpathSync(installed)];

  /** @param {string} folder From the root. */
  const linkEntries = (folder) => {
    fs.mkdirSync(path.join(tree, folder));
    for (const entry of fs.readdirSync(path.join(installed, folder), { withFileTypes: true })) {
      const name = path.join(folder, entry.name);
      if (CACHES.test(entry.name)) continue;
      if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) {
        linkEntries(name);
        continue;
      }
      let target = path.join(installed, name);
      if (entry.isSymbolicLink()) {
        // A link to a place in the checkout, such as a package of the workspace, leads to that place in the tree.
        const leadsTo = path.resolve(installed, folder, fs.readlinkSync(target));
        const inside = roots.map((root) => path.relative(root, leadsTo)).find((relative) => !relative.startsWith(".."));
        if (inside !== undefined) target = path.relative(path.join(tree, folder), path.join(tree, inside)) || ".";
      }
      fs.symlinkSync(target, path.join(tree, name));
    }
  };

  const folder = path.join(dir, "node_modules");
  if (fs.existsSync(path.join(installed, folder)) && !fs.existsSync(path.join(tree, folder))) linkEntries(folder);
}

module.exports = { linkPackages };
