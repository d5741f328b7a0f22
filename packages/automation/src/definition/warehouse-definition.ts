import type { AnyFileOptions } from '@red/connectors';
import type { Database, Source, Table } from '@red/core';
import type { Retention, Rule } from '@red/gdpr';
import type { LoadOptions } from '@red/historisation';
import type { MirrorSettings } from '@red/mirror';
import type { CategoryDefinition } from '@red/registry';
import type { GrantRequest, Mart } from '@red/security-views';
import type { CalendarDefinition } from '../calendar/calendar.js';
import type { Expectation } from '../calendar/expectation.js';
import type { Duration } from '../calendar/schedule.js';
import type { FailureHook } from './failure-hook.js';

/** What the `run` function of a job, and the `source` function of a source, are called with. */
export interface JobContext {
  readonly db: Database;
  readonly job: string;
  readonly businessDate: string;
  /** Fires when the job is cancelled, or another worker has taken it over. */
  readonly signal: AbortSignal;
  /** Resolves a path against the warehouse's root. */
  path(relative: string): string;
}

export interface JobSettings {
  /** An interval such as `'5m'`, or a cron pattern. */
  readonly schedule?: string | undefined;
  /** Jobs that run first. Without a schedule, a worker runs this job whenever one of them has done some work. */
  readonly after?: readonly string[] | undefined;
  /** A group that must be complete for the job's date. */
  readonly waitFor?: string | undefined;
  /** Further attempts after a transient failure. 3 unless set. */
  readonly retries?: number | undefined;
  /** The delay before the first retry, which doubles each time. One second unless set. */
  readonly retryDelay?: Duration | undefined;
}

export type SourceLoadOptions = Omit<
  LoadOptions,
  | 'businessDate'
  | 'today'
  | 'ifLoaded'
  | 'cascade'
  | 'retryOf'
  | 'release'
  | 'allowChanges'
  | 'signal'
  | 'onProgress'
>;

interface SourceSettings extends JobSettings, SourceLoadOptions {
  readonly table: Table;
  /** When its deliveries are due. With a calendar one is expected for each working day, unless this is `false`. */
  readonly expect?: Expectation | false | undefined;
  /** With `false`, the job does not wait for the tables that its table refers to. That breaks a cycle. */
  readonly afterParents?: boolean | undefined;
}

export interface FileSettings {
  /** The options of the file's reader, such as `decimalMark`. */
  readonly format?: Omit<AnyFileOptions, 'fileName'> | undefined;
  /** Returns the business date in a file's name, if it has one. Unset, RED looks for a date in the name. */
  readonly dateOf?: ((name: string) => string | undefined) | undefined;
  /** For a file whose name and date are loaded already, with other content. See the manual for the default. */
  readonly ifChanged?: 'replace' | 'add' | 'refuse' | undefined;
}

export interface FolderSettings extends FileSettings {
  readonly match?: RegExp | undefined;
  /** How long a file must stay as it is before it is loaded. One second unless set. */
  readonly quiet?: Duration | undefined;
  /** An ending such as `'.done'`: `a.csv` is complete once `a.csv.done` is there. */
  readonly marker?: string | undefined;
}

/** What feeds a table: one file, a landing folder, or a function that returns any source. */
export type SourceDefinition = SourceSettings &
  (
    | ({ readonly file: string } & FileSettings)
    | ({ readonly folder: string } & FolderSettings)
    | {
        readonly source: (context: JobContext) => Source | Promise<Source>;
        /** How often all of a source with a cursor is compared with history. Unset, once each day. */
        readonly compareEvery?: Duration | false | undefined;
      }
  );

/** A mirror of a live Postgres database. Without a schedule, a worker runs it all the time. */
export interface MirrorDefinition
  extends Omit<JobSettings, 'waitFor'>,
    Omit<MirrorSettings, 'name' | 'tables'> {
  /** A function is called each time that the job starts. */
  readonly url: string | (() => string | Promise<string>);
}

/** A job that runs code of your own. */
export interface TaskDefinition extends JobSettings {
  run(context: JobContext): unknown;
}

/** A member of a group: a table with all its domains, or one domain of a table. */
export type GroupMember = Table | string | { readonly table: Table | string; readonly domain: string };

/** What `defineWarehouse` takes. */
export interface WarehouseDefinition {
  /** The folder of relative paths, or the `import.meta.url` of a file in it. Unset, the working folder. */
  readonly root?: string | URL | undefined;
  readonly tables: readonly Table[];
  /** Each source becomes a job of the same name. */
  readonly sources?: Readonly<Record<string, SourceDefinition>> | undefined;
  /** Each becomes a mirror and a job of the same name. */
  readonly mirrors?: Readonly<Record<string, MirrorDefinition>> | undefined;
  readonly codes?: readonly CategoryDefinition[] | undefined;
  /** Each materialised mart becomes a job of the same name. */
  readonly marts?: readonly Mart[] | undefined;
  readonly grants?: readonly GrantRequest[] | undefined;
  readonly retention?: readonly Retention[] | undefined;
  readonly erasure?: readonly ({ readonly table: Table } & Rule)[] | undefined;
  /** Code of your own. */
  readonly jobs?: Readonly<Record<string, TaskDefinition>> | undefined;
  /** Schedules by job name. This is how marts and `housekeeping` get one. */
  readonly schedules?: Readonly<Record<string, string>> | undefined;
  /** By job name, further jobs that run first. This is how a mart comes after a job that checks its data. */
  readonly after?: Readonly<Record<string, readonly string[]>> | undefined;
  /** Called for each failure of a job, by whichever worker or `runJobs` meets it. No job waits for it. */
  readonly onFailure?: FailureHook | undefined;
  /** Named sets of tables, for `status`, `waitFor` and grants. */
  readonly groups?: Readonly<Record<string, readonly GroupMember[]>> | undefined;
  readonly calendar?: CalendarDefinition | undefined;
  /** Database roles that may load and run jobs, and cannot change the schema or the grants. */
  readonly loaders?: readonly string[] | undefined;
  /** Database roles that may edit, load and read as any reader, and can neither delete nor rewrite history. */
  readonly applications?: readonly string[] | undefined;
  /** With `false`, only `apply` changes the warehouse. */
  readonly automaticChanges?: boolean | undefined;
  /** How many days the job log is kept. 30 unless set. */
  readonly jobLogDays?: number | undefined;
}
