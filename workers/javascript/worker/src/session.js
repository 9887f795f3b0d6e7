"use strict";
// Answers kalku's requests. It holds what the earlier ones have found.

const fs = require("node:fs");
const path = require("node:path");
const { UserError } = require("./errors");
const { prepareProject } = require("./project/project");
const { typeCheck } = require("./project/types");
const { runBaseline } = require("./run/baseline");
const { buildOutputs } = require("./run/builds");
const { Caster } = require("./run/caster");
const { plainCommands } = require("./run/plain");
const { Program } = require("./run/program");
const { listSuites } = require("./run/suites");
const { SPELLS } = require("./sites/forms");
const { findWitness } = require("./witness/search");

/** @typedef {import("./protocol").KeyedSite} KeyedSite */
/** @typedef {import("./run/caster").Suite} Suite */
/** @typedef {import("./sites/catalogue").Switched} Switched */

/**
 * The text of a site's file with its wekufe written in.
 * @param {string} tree
 * @param {KeyedSite} site
 */
function patched(tree, { file, start, end, replacement }) {
  const content = fs.readFileSync(path.join(tree, file));
  return content.toString("utf8", 0, start) + replacement + content.toString("utf8", end);
}

/**
 * Returns the handlers of the requests that follow hello, by type. Each returns the type and body of its reply.
 * @param {import("./protocol").Hello} hello
 * @param {import("./protocol").Send} send
 */
function session(hello, send) {
  const progress = (/** @type {string} */ message) => send("progress", { message });
  const readShared = (/** @type {string} */ name) => JSON.parse(fs.readFileSync(path.join(hello.shared, name), "utf8"));
  const writeShared = (/** @type {string} */ name, /** @type {unknown} */ value) =>
    fs.writeFileSync(path.join(hello.shared, name), JSON.stringify(value));

  /** @type {ReturnType<typeof prepareProject>} */
  let project;
  /** @type {import("./sites/catalogue").Catalogue} */
  let found = new Map();
  let [siteCount, marks] = [0, 0];
  /** The program with every switch, and the one with the last wekufe that needed a patch. */
  let /** @type {{ program: Program, caster: Caster } | undefined} */ switched;
  let /** @type {{ program: Program, caster: Caster, key: number } | undefined} */ alone;
  /** The keys of the sites that only a patch can cast. @type {Set<number>} */
  let unswitched = new Set();
  /** @type {Map<string, Suite>} */
  const suites = new Map();
  /** @type {Map<string, Suite>} */
  const suiteOfTest = new Map();
  /** @type {Map<string, ReturnType<typeof typeCheck>>} */
  const typeChecks = new Map();
  /** @type {Set<string>} */
  const reruns = new Set();

  const transforms = path.join(hello.shared, "transforms");
  let searching = new AbortController();

  const load = (/** @type {Switched} */ texts, /** @type {{ name: string, transforms?: string }} */ folders) => {
    const program = new Program(hello, project.tested, texts, readShared("built.json"), marks, folders);
    return { program, caster: new Caster(program, suiteOfTest, siteCount, reruns, send) };
  };
  const built = () => switched ?? (switched = load(readShared("switched.json"), { name: "s", transforms }));
  const close = async () => {
    await Promise.all([switched?.program.close(), alone?.program.close()]);
    switched = alone = undefined;
    typeChecks.clear();
    reruns.clear();
  };

  /** @param {import("./protocol").Cast} cast */
  const casterFor = async ({ site, control }) => {
    if (control || !unswitched.has(site.key)) return built();
    if (alone?.key !== site.key) {
      await alone?.program.close();
      alone = {
        ...load({ [site.file]: { text: patched(hello.tree, site), unswitched: [site.key] } }, { name: "p" }),
        key: site.key,
      };
    }
    return alone;
  };

  /**
   * The type error that would fail the project's own run of these tests. Switched code is not checked.
   * @param {Program} program
   * @param {import("./protocol").Cast} cast
   */
  const typeError = async (program, { site, tests }) => {
    const dir = suiteOfTest.get(tests[0])?.report.data.dir ?? ".";
    if (!(await program.start(dir)).checksTypes) return undefined;
    send("compiling");
    if (!typeChecks.has(dir)) typeChecks.set(dir, typeCheck(path.join(hello.tree, dir)));
    return typeChecks.get(dir)?.(path.join(hello.tree, site.file), patched(hello.tree, site));
  };

  /** @type {Record<string, (request: any) => Promise<[string, object?] | void>>} */
  const handlers = {
    async prepare({ files }) {
      project = prepareProject(hello, files ?? [], progress);
      return ["prepared", project.prepared];
    },

    async update(request) {
      if (request.edited?.some((/** @type {string} */ file) => /(^|\/)package\.json$|lock/.test(file)))
        throw new UserError("the dependencies may have changed");
      await close();
      return handlers.prepare(request);
    },

    async sites({ files, spells }) {
      // Only the lead needs the parser, which is slow to load.
      const listed = require("./sites/catalogue").catalogue(hello.tree, files ?? [], project.packageOf);
      found = listed.found;
      for (const [file, { probes }] of found) {
        const lack = probes.some(({ site }) => site) ? project.untested(file) : undefined;
        if (lack) listed.skipped.push({ file, reason: lack.reason, fix: `${lack.fix[0].toUpperCase()}${lack.fix.slice(1)}.` });
        if (lack) found.delete(file);
      }
      const probes = [...found.values()].flatMap((file) => file.probes);
      const sites = probes.flatMap(({ site }) => (site && spells?.includes(site.spell) ? [site] : []));
      return ["sites", { sites, skipped: listed.skipped, units: probes.flatMap(({ unit }) => unit ?? []) }];
    },

    async build({ sites, units }) {
      await close();
      siteCount = sites?.length ?? 0;
      marks = siteCount + 1 + (units?.length ?? 0);
      if (hello.lead) {
        fs.rmSync(transforms, { recursive: true, force: true });
        fs.mkdirSync(transforms);
        const written = require("./sites/catalogue").switchOn(found, sites ?? [], units ?? []);
        writeShared("switched.json", written.switched);
        writeShared("functions.json", written.functions);
        writeShared("built.json", buildOutputs(hello.tree, project.builders, written.switched, progress));
        writeShared("suites.json", await listSuites(built().program, project.tested, hello.tree));
      }
      return ["built"];
    },

    async baseline({ skip }) {
      const { program } = built();
      const context = { ...hello, siteCount, skip: skip ?? [], progress };
      const { reports, hostMarks } = await runBaseline(program, project.tested, readShared("suites.json"), context).finally(() =>
        program.restoreTree(),
      );
      const patchedOnly = Object.values(/** @type {Switched} */ (readShared("switched.json"))).flatMap((file) => file.unswitched);
      writeShared("unswitched.json", [...patchedOnly, ...hostMarks]);
      for (const { suite, tests } of reports) {
        send("suite", suite);
        for (const test of tests) send("test", test);
      }
      // A compiler may copy an enum's value to where it is used.
      return [
        "baseline",
        {
          traced:
            patchedOnly.length === 0 && readShared("built.json").isSwitched && reports.every(({ suite }) => !suite.data.spawns),
        },
      ];
    },

    async suite(report) {
      suites.set(report.id, { report, tests: [] });
    },

    async test(test) {
      const suite = suites.get(test.suite);
      suite?.tests.push(test);
      if (suite) suiteOfTest.set(test.id, suite);
    },

    async adopt() {
      unswitched = new Set(readShared("unswitched.json"));
      return ["adopt"];
    },

    async cast(cast) {
      const { program, caster } = await casterFor(cast);
      const reply = await caster.cast(cast);
      const message =
        reply.status === "passed" && !cast.control && caster.mayBeLast(cast) ? await typeError(program, cast) : undefined;
      return ["cast", message ? { status: "compile_error", message } : { ...reply, slow_path: program === alone?.program }];
    },

    async witness(request) {
      if (unswitched.has(request.site.key)) return ["witness"];
      searching = new AbortController();
      const runnerOf = (/** @type {string} */ dir) => project.tested.find((one) => one.dir === dir)?.command.runner ?? "";
      const context = {
        tree: hello.tree,
        program: built().program,
        functions: readShared("functions.json"),
        suiteOfTest,
        marks,
        runnerOf,
        send,
      };
      return ["witness", await findWitness(request, { ...context, signal: searching.signal })];
    },

    plain: async (request) => [
      "plain",
      plainCommands(request, { tree: hello.tree, ...project, suites: readShared("suites.json") }),
    ],
    reset: async () => (await close(), ["reset"]),
    reload: async () => (await close(), ["reload"]),
  };

  return {
    ready: {
      version: 1,
      language: "javascript",
      spells: SPELLS,
      capabilities: ["adopt", "plain", "reload", "reset", "shutdown", "skip", "update", "witness"],
    },
    handlers,
    abort() {
      searching.abort();
      for (const one of [switched, alone]) one?.caster.abort();
    },
    close,
  };
}

module.exports = { session };
