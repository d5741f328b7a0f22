import type { Table } from '@red/core';

// `@red/automation` decides what its records mean. They are stored here, because an erasure must redact them even in a
// loader that does not import that package.

interface MayFail {
  readonly error?: object | undefined;
}

/** The properties that the store searches by or redacts. A record's other properties are stored as they are. */
export interface JobRecords {
  readonly applied: { readonly digest: string; readonly author?: string | undefined };
  readonly job: { readonly name: string; readonly lastReason?: string | undefined };
  readonly entry: MayFail & {
    readonly job: string;
    readonly endedAt: string;
    readonly reason?: string | undefined;
    readonly loads: readonly (MayFail & { readonly file?: string | undefined })[];
  };
  readonly file: MayFail & Readonly<Record<'job' | 'name' | 'position', string>>;
}

/** What automation needs from storage, within one transaction. */
export interface JobStore<Records extends JobRecords = JobRecords> {
  now(): Promise<number>;
  /** The definition that was applied last, or the last one with this digest. */
  applied(digest?: string): Promise<Records['applied'] | undefined>;
  addApplied(definition: Records['applied']): Promise<void>;

  jobs(): Promise<Records['job'][]>;
  /** The caller must hold automation's `jobsLock`. */
  putJob(state: Records['job']): Promise<void>;
  removeJob(name: string): Promise<void>;

  appendLog(entry: Records['entry']): Promise<void>;
  /** Newest first. */
  log(job: string | undefined, limit: number): Promise<Records['entry'][]>;
  expireLog(before: number): Promise<void>;

  files(job: string): Promise<Records['file'][]>;
  putFile(file: Records['file']): Promise<void>;
  forgetFiles(job: string, names: readonly string[]): Promise<void>;

  /** The business times of a table's deliveries that have not been reversed: at least one for each day that has any. */
  deliveries(table: Table): Promise<{ readonly domain: string; readonly moment: string }[]>;
  /** When its deliveries were loaded, from an instant on: at least the last one in each hour that has any. */
  arrivals(table: Table, since: string): Promise<{ readonly domain: string; readonly at: string }[]>;
}
