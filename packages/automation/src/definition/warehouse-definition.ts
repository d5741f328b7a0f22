import type { AnyFileOptions } from '@red/connectors';
import type { Database, Source, Table } from '@red/core';
import type { Retention, Rule } from '@red/gdpr';
import type { LoadOptions } from '@red/historisation';
import type { CategoryDefinition } from '@red/registry';
import type { GrantRequest, Mart } from '@red/security-views';
import type { CalendarDefinition } from '../calendar/calendar.js';
import type { Expectation } from '../calendar/expectation.js';
import type { Duration } from '../calendar/schedule.js';

/** What a job's own code gets. */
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
  /** Jobs that come first. Without a schedule, a worker runs this one whenever one of them has done something. */
  readonly after?: readonly string[] | undefined;
  /** A group that must be complete for the job's date. */
  readonly waitFor?: string | undefined;
  /** Further attempts after a transient failure. 3 unless set. */
  readonly retries?: number | undefined;
  /** Before the first of them; it doubles each time. One second unless set. */
  readonly retryDelay?: Duration | undefined;
}

export type SourceLoadOptions = Omit<
  LoadOptions,
  'businessDate' | 'today' | 'ifLoaded' | 'cascade' | 'retryOf' | 'signal' | 'onProgress'
>;

export interface SourceSettings extends JobSettings, SourceLoadOptions {
  readonly table: Table;
  /** When its deliveries are due. With a calendar one is expected for each working day, unless this is `false`. */
  readonly expect?: Expectation | false | undefined;
  /** With `false` it does not come after the tables that it refers to, which breaks a cycle. */
  readonly afterParents?: boolean | undefined;
}

export interface FileSettings {
  /** The options of the file's reader, such as `decimalMark`. */
  readonly format?: Omit<AnyFileOptions, 'fileName'> | undefined;
  /** The business date of a file's name, or nothing if it has none. Unset, one is looked for. */
  readonly dateOf?: ((name: string) => string | undefined) | undefined;
  /** For a name that comes again for the same date with other content. Unset, `'replace'` if it has a date, else `'add'`. */
  readonly ifChanged?: 'replace' | 'add' | 'refuse' | undefined;
}

export interface FolderSettings extends FileSettings {
  readonly match?: RegExp | undefined;
  /** How long a file must stay as it is before it is loaded. One second unless set. */
  readonly quiet?: Duration | undefined;
  /** An ending such as `'.done'`: `a.csv` is complete once `a.csv.done` is there. */
  readonly marker?: string | undefined;
}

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

export interface TaskDefinition extends JobSettings {
  run(context: JobContext): unknown;
}

/** A table with all its domains, or one domain. */
export type GroupMember = Table | string | { readonly table: Table | string; readonly domain: string };

export interface WarehouseDefinition {
  /** The folder of relative paths, or the `import.meta.url` of a file in it. Unset, the working folder. */
  readonly root?: string | URL | undefined;
  readonly tables: readonly Table[];
  /** Each is a job of that name. */
  readonly sources?: Readonly<Record<string, SourceDefinition>> | undefined;
  readonly codes?: readonly CategoryDefinition[] | undefined;
  /** Each materialised one is a job of its name. */
  readonly marts?: readonly Mart[] | undefined;
  readonly grants?: readonly GrantRequest[] | undefined;
  readonly retention?: readonly Retention[] | undefined;
  readonly erasure?: readonly ({ readonly table: Table } & Rule)[] | undefined;
  /** Code of your own. */
  readonly jobs?: Readonly<Record<string, TaskDefinition>> | undefined;
  /** By job, also for marts and `housekeeping`. */
  readonly schedules?: Readonly<Record<string, string>> | undefined;
  /** For status, `waitFor` and grants. */
  readonly groups?: Readonly<Record<string, readonly GroupMember[]>> | undefined;
  readonly calendar?: CalendarDefinition | undefined;
  /** Database roles that may load and run jobs, and cannot change the schema or the grants. */
  readonly loaders?: readonly string[] | undefined;
  /** With `false`, only `apply` changes the warehouse. */
  readonly automaticChanges?: boolean | undefined;
  /** 30 unless set. */
  readonly jobLogDays?: number | undefined;
}
