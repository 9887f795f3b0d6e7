// The messages of docs/protocol.md, as far as this worker uses them.

export type Span = [number, number];

export interface Hello {
  lead: boolean;
  tree: string;
  origin: string;
  scratch: string;
  shared: string;
  cache: string;
  project: string;
  manifests?: string[];
  settings?: Settings;
  setup_ran?: boolean;
  install?: boolean;
  memory_limit_mb?: number;
}

export interface Settings {
  runner?: string;
  test_args?: string[];
  test_script?: string;
}

export interface Site {
  key?: number;
  file: string;
  start: number;
  end: number;
  replacement: string;
  spell: string;
  enclosing: string;
  statement: Span;
  declaration?: Span;
  same_as?: Span;
  noise?: string;
  calls?: string[];
  operator?: [string, string];
  anchor?: number;
}

export type KeyedSite = Site & { key: number };

export interface Unit {
  file: string;
  name: string;
  start: number;
  end: number;
  shape?: string;
}

export interface Skipped {
  file: string;
  reason: string;
  detail?: string;
  fix?: string;
}

export interface SuiteReport {
  id: string;
  overhead_ms: number;
  reached: number[];
  inert: number[];
  entered: number[];
  steps: number;
  whole: boolean;
  data: SuiteData;
}

/** What a follower needs to run a suite that the lead found. */
export interface SuiteData {
  /** The folder of the package whose runner has it, from the tree's root. */
  dir: string;
  /** The test file, from the tree's root. */
  file: string;
  /** The runner's own name for the configuration that it runs under. */
  project: string;
  spawns?: boolean;
  leftOpen?: number;
}

export interface TestReport {
  id: string;
  name: string;
  suite: string;
  status: "passed" | "failed" | "skipped";
  message?: string;
  ms: number;
  reached?: number[];
  inert?: number[];
  changed?: number[];
  entered?: number[];
  hermetic?: boolean;
  steps?: number;
  sources?: string[];
}

export interface LoopLimit {
  steps: number;
  ms: number;
}

export interface Cast {
  site: KeyedSite;
  tests: string[];
  in_order?: boolean;
  control?: boolean;
  loop?: LoopLimit;
}

export interface CastReply {
  status: "passed" | "failed" | "looped" | "aborted" | "crashed" | "compile_error";
  test?: string;
  subtest?: string;
  ran?: string[];
  skipped?: string[];
  message?: string;
  loaded?: boolean;
  missed?: boolean;
  teardown?: boolean;
  at_start?: boolean;
  out_of_memory?: boolean;
  slow_path?: boolean;
  entered?: number[];
}

export interface Witness {
  site: KeyedSite;
  tests: string[];
  ms: number;
  sealed?: { command: string[] };
}

export interface OfferedTest {
  file: string;
  name: string;
  text: string;
}

export type Send = (type: string, body?: object) => void;
