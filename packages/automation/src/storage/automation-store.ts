import type { Table } from '@red/core';
import type { Failure, JobOutcome } from '../jobs/job-outcome.js';
import type { JobState } from '../jobs/job-state.js';

/** What an applied definition created. The next one removes only these, and never what was made by hand. */
export interface Managed {
  readonly grants: readonly number[];
  readonly retention: readonly string[];
  /** The tables that it has a rule for. */
  readonly erasure: readonly string[];
  /** The `holdUntil` of each of these settings and rules. */
  readonly holds: Readonly<Record<string, string | undefined>>;
  readonly loaders: readonly string[];
}

export interface AppliedDefinition {
  readonly version: number;
  readonly digest: string;
  readonly managed: Managed;
  readonly jobLogDays: number;
  readonly author?: string | undefined;
}

/** A job's outcome, as the job log keeps it. */
export interface JobLogEntry extends Omit<JobOutcome, 'remedies'> {
  /** The host and process id of the worker. */
  readonly worker: string;
}

/** The record of a file in a landing folder, from the moment that a job takes it up until it is removed. */
export interface LandedFile {
  readonly job: string;
  readonly name: string;
  /** Changes with every write, and when another file takes the name. */
  readonly signature: string;
  readonly modifiedAt: number;
  readonly checksum?: string | undefined;
  readonly businessDate?: string | undefined;
  /** Files are loaded in the order of this text. */
  readonly position: string;
  readonly status: 'loading' | 'done' | 'held' | 'failed';
  /** How many workers have started to load it and not finished. */
  readonly attempts: number;
  /** The version of the applied definition under which it was last tried. */
  readonly version: number;
  readonly error?: Failure | undefined;
}

/** What automation needs from storage, within one transaction. */
export interface AutomationStore {
  now(): Promise<number>;
  /** The definition that was applied last, or the last one with this digest. */
  applied(digest?: string): Promise<AppliedDefinition | undefined>;
  addApplied(definition: AppliedDefinition): Promise<void>;

  jobs(): Promise<JobState[]>;
  /** The caller must hold `jobsLock`. */
  putJob(state: JobState): Promise<void>;
  removeJob(name: string): Promise<void>;

  appendLog(entry: JobLogEntry): Promise<void>;
  /** Newest first. */
  log(job: string | undefined, limit: number): Promise<JobLogEntry[]>;
  expireLog(before: number): Promise<void>;

  files(job: string): Promise<LandedFile[]>;
  putFile(file: LandedFile): Promise<void>;
  forgetFiles(job: string, names: readonly string[]): Promise<void>;

  /** The business times of a table's deliveries that have not been reversed: at least one for each day that has any. */
  deliveries(table: Table): Promise<{ readonly domain: string; readonly moment: string }[]>;
}

/** Held, briefly, by whoever changes the state of a job. */
export const jobsLock = 'automation jobs';
