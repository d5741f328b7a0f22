import type { Table } from '@red/core';
import type { ProcessIdentity } from '@red/registry';
import type { Failure, JobOutcome, JobStatus } from '../jobs/job-outcome.js';

/** What an applied definition brought about, so that the next one can tell it from what was made by hand. */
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

/** A worker's hold on a job. */
export interface Claim extends ProcessIdentity {
  readonly id: string;
  /** When the job fell due, unless it was started by hand. */
  readonly dueSince?: number | undefined;
  readonly startedAt: number;
  /** Others may take the job over from then on. Its worker keeps moving this ahead. */
  readonly until: number;
}

/** Instants are milliseconds by the database's clock. */
export interface JobState {
  readonly name: string;
  readonly kind: string;
  readonly schedule?: string | undefined;
  readonly timeZone: string;
  readonly dueAt?: number | undefined;
  readonly claim?: Claim | undefined;
  readonly lastStatus?: JobStatus | undefined;
  readonly lastReason?: string | undefined;
  readonly lastEndedAt?: number | undefined;
  /** Of a job that waits for a group, the latest date that it has been done for. */
  readonly lastDate?: string | undefined;
  /** Of such a job without a schedule, the dates that it has been done for or began after. A worker sets it. */
  readonly doneDates?: readonly string[] | undefined;
  /** In a row. */
  readonly failures: number;
  /** Of workers that had it, in a row. */
  readonly deaths: number;
}

export interface JobLogEntry extends JobOutcome {
  /** Its machine and process. */
  readonly worker: string;
}

/** A file that is in a landing folder, and has been taken up. */
export interface LandedFile {
  readonly job: string;
  readonly name: string;
  /** Moves with every write, and when another file takes its name. */
  readonly signature: string;
  readonly modifiedAt: number;
  readonly checksum?: string | undefined;
  readonly businessDate?: string | undefined;
  /** Files are loaded in the order of this text. */
  readonly position: string;
  readonly status: 'loading' | 'done' | 'held' | 'failed';
  readonly attempts: number;
  /** The applied definition under which it was last tried. */
  readonly version: number;
  readonly error?: Failure | undefined;
}

/** What automation needs from storage, within one transaction. */
export interface AutomationStore {
  now(): Promise<number>;
  /** The latest, or the latest with this digest. */
  applied(digest?: string): Promise<AppliedDefinition | undefined>;
  addApplied(definition: AppliedDefinition): Promise<void>;

  jobs(): Promise<JobState[]>;
  /** Hold `jobsLock`. */
  putJob(state: JobState): Promise<void>;
  removeJob(name: string): Promise<void>;

  appendLog(entry: JobLogEntry): Promise<void>;
  /** Newest first. */
  log(job: string | undefined, limit: number): Promise<JobLogEntry[]>;
  expireLog(before: number): Promise<number>;

  files(job: string): Promise<LandedFile[]>;
  putFile(file: LandedFile): Promise<void>;
  forgetFiles(job: string, names: readonly string[]): Promise<void>;

  /** Business dates or instants of standing deliveries: at least one for each business day that has any. */
  deliveries(table: Table): Promise<{ readonly domain: string; readonly moment: string }[]>;
}

/** Whoever changes the state of a job holds it, and only briefly. */
export const jobsLock = 'automation jobs';
