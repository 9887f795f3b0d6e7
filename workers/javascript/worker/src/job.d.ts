// What the worker asks of a test process, and what that tells it.
import type { LoopLimit } from "./protocol";

/** One run of one test file. */
export interface Job {
  file: string;
  project: string;
  /** The number of marks: one for each site's key, and then one for each unit. */
  marks: number;
  /** The key of the wekufe, or 0. */
  active: number;
  /** The names of the tests to leave out. A test with a name that the baseline did not see is run. */
  skip: string[];
  stopAtFailure: boolean;
  loop?: LoopLimit;
  /** The key of a site, to note the calls during which it runs. */
  watch?: number;
  /** As in the baseline's DoneEvent. */
  leftOpen?: number;
  /** The folders that only this worker's tests write to. */
  ownFolders: string[];
}

/** The marks that some code left, each with its flags, and the loop guard's count. */
export interface Trace {
  marks: [number, number][];
  steps: number;
  calls?: Call[];
}

export interface Written {
  text: string;
  /** False if the text only names a type somewhere. */
  isSource: boolean;
}

/** What a call returned, or else the name of what it threw. */
export interface CallOutcome extends Written {
  threw: boolean;
  isAsync: boolean;
  /** What it did to its arguments, as a phrase. */
  effect?: string;
}

export interface Call {
  /** The function's. */
  id: number;
  args: Written;
  outcome: CallOutcome;
  /** It did nothing outside its process. */
  isHarmless: boolean;
  test?: string;
}

export interface TestEvent {
  type: "test";
  name: string;
  status: "passed" | "failed" | "skipped";
  message?: string;
  subtest?: string;
  ms: number;
  trace: Trace;
}

export interface DoneEvent {
  type: "done";
  /** What ran outside any test. */
  trace: Trace;
  /** A failure that belongs to no test, as of an import or a hook. */
  problem?: string;
  /** The file may have left state that a later run in this process would see. */
  dirty?: boolean;
  /** The process should run no more jobs. */
  spent?: boolean;
  /** How many timers and sockets the file left that keep a process alive. */
  leftOpen?: number;
  /** How long the runner compiled outside the tests, which it will not do again. */
  compileMs?: number;
  spawns: boolean;
  hermetic: boolean;
}

export type JobEvent = { type: "start"; name: string } | { type: "looped" } | TestEvent | DoneEvent;

/** A test process that ended in the middle of a job. */
export interface Death {
  type: "died";
  log: string;
}

export interface TestFile {
  file: string;
  project: string;
}

/** What a runner's configuration comes to. */
export interface Setup {
  files: TestFile[];
  /** The process that reads the configuration and runs the global setup, if there is one. */
  pid?: number;
  /** Whether the project's own run of its tests fails on a type error. */
  checksTypes?: boolean;
  /** Whether a global setup runs, which may share a port or a database between workers. */
  sharesSetup?: boolean;
}

/** Runs the test files of one package. */
export interface Driver {
  start(): Promise<Setup>;
  /** Makes ready for a job, and reports whether that will be the first in its process. */
  open(file: TestFile): Promise<boolean>;
  run(job: Job, onEvent: (event: JobEvent) => void): Promise<DoneEvent | Death>;
  /** Ends the test process, also in the middle of a job. The next job gets a new one. */
  recycle(): void;
  close(): Promise<void>;
}

/** What a host process is told on its command line. */
export interface HostOptions {
  args: string[];
  /** A JSON file that gives, by absolute path, the text to load in place of a file's own. */
  overlay: string;
  scratch: string;
  cache: string;
  tree: string;
  origin: string;
  socket: string;
  /** The folder in which workers share compiled files, if they all have this text. */
  transforms?: string;
}
