import type { JobStore, jobColumns } from '@red/historisation/internal';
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
  readonly applications?: readonly string[] | undefined;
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

/** The record's type, or `never` if one of its properties has no column to be stored in. */
type Stored<Item, Columns> = keyof Item extends keyof Columns ? Item : never;

interface AutomationRecords {
  readonly applied: Stored<AppliedDefinition, typeof jobColumns.applied>;
  readonly job: Stored<JobState, typeof jobColumns.job>;
  readonly entry: Stored<JobLogEntry, typeof jobColumns.entry>;
  readonly file: Stored<LandedFile, typeof jobColumns.file>;
}

export type AutomationStore = JobStore<AutomationRecords>;

/** Held, briefly, by whoever changes the state of a job. */
export const jobsLock = 'automation jobs';
