"use strict";
// Answers `prepare`: finds the packages whose tests count, and makes them ready to run.

const { UserError } = require("../errors");
const { provide, checkRunner, fingerprint } = require("./dependencies");
const { readPackages, ownerOf, testedBy, noRunner, within } = require("./packages");

/**
 * @param {import("../protocol").Hello} hello
 * @param {string[]} files Those in scope.
 * @param {(message: string) => void} progress
 */
function prepareProject(hello, files, progress) {
  const packages = readPackages(hello.tree, hello.manifests ?? [], hello.settings ?? {});
  const tested =
    files.length > 0
      ? testedBy(packages, files)
      : testedBy(
          packages,
          packages.map(({ dir }) => dir),
        );
  const builders = packages.filter(({ dir, builds }) => builds.length > 0 && tested.some((inner) => within(inner.dir, dir)));
  if (!packages.some(({ command }) => command)) {
    const { reason, fix } = noRunner(packages.find(({ otherRunner }) => otherRunner) ?? packages[0]);
    throw new UserError(`${reason}; ${fix}`);
  }
  if (hello.lead) provide(hello, packages, tested, progress);
  const runners = new Set(tested.map((found) => checkRunner(hello.tree, found, packages)));
  return {
    tested,
    builders,
    prepared: {
      toolchain: [`Node.js ${process.version} (${process.execPath})`, ...runners].join(", "),
      ...fingerprint(hello, packages),
    },
    /** @param {string} file */
    packageOf: (file) => ownerOf(packages, file)?.dir ?? ".",
    /**
     * Says why no test can be run for a file, if that is so.
     * @param {string} file
     */
    untested(file) {
      const owner = ownerOf(packages, file);
      return owner && (testedBy(packages, [file]).length === 0 || (owner.otherRunner && !owner.command))
        ? noRunner(owner)
        : undefined;
    },
  };
}

module.exports = { prepareProject };
