import { resolve } from 'node:path';
import { RedError, type Source, type Table } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import type { Retention, Rule } from '@red/gdpr';
import type { MirrorSettings } from '@red/mirror';
import type { CategoryDefinition } from '@red/registry';
import type { GrantRequest, Mart } from '@red/security-views';
import { businessDay, type Calendar, everyDay } from '../calendar/calendar.js';
import type { Expectation } from '../calendar/expectation.js';
import type { FailureHook } from './failure-hook.js';
import type {
  FileSettings,
  FolderSettings,
  JobContext,
  JobSettings,
  MirrorDefinition,
  SourceLoadOptions,
} from './warehouse-definition.js';

/** A feed is the deliveries of one table in one business domain. */
export interface Feed {
  readonly table: string;
  readonly domain: string;
}

interface JobBase extends JobSettings {
  readonly name: string;
  readonly after: readonly string[];
  readonly retries: number;
  readonly retryDelay: number;
}

interface LoadJobBase extends JobBase {
  readonly table: Table;
  readonly domain: string;
  readonly options: SourceLoadOptions;
  readonly expect?: Expectation | false | undefined;
  readonly afterParents: boolean;
}

export interface FileJob extends LoadJobBase, FileSettings {
  readonly kind: 'file';
  readonly file: string;
}

export interface FolderJob extends LoadJobBase, FolderSettings {
  readonly kind: 'folder';
  readonly folder: string;
  readonly quiet: number;
}

export interface SourceJob extends LoadJobBase {
  readonly kind: 'source';
  readonly compareEvery?: number | false | undefined;
  source(context: JobContext): Source | Promise<Source>;
}

export interface MirrorJob extends JobBase, Pick<MirrorDefinition, 'url'> {
  readonly kind: 'mirror';
  readonly settings: MirrorSettings;
}

export type JobWithFiles = FileJob | FolderJob;
export type LoadJob = JobWithFiles | SourceJob;

/** A job of a checked warehouse, with its defaults filled in. */
export type Job =
  | LoadJob
  | MirrorJob
  | (JobBase & { readonly kind: 'task'; run(context: JobContext): unknown })
  | (JobBase & { readonly kind: 'mart' })
  | (JobBase & { readonly kind: 'housekeeping' });

/** A checked definition, as `defineWarehouse` returns it. */
export interface Warehouse {
  readonly kind: 'warehouse';
  readonly root?: string | undefined;
  readonly tables: readonly Table[];
  readonly codes: readonly CategoryDefinition[];
  readonly marts: readonly Mart[];
  readonly grants: readonly GrantRequest[];
  readonly retention: readonly Retention[];
  readonly erasure: readonly ({ readonly table: Table } & Rule)[];
  /** Sources, mirrors, materialised marts, your own jobs, and housekeeping. */
  readonly jobs: readonly Job[];
  readonly groups: readonly { readonly name: string; readonly feeds: readonly Feed[] }[];
  readonly calendar?: Calendar | undefined;
  readonly loaders: readonly string[];
  readonly applications?: readonly string[] | undefined;
  readonly automaticChanges: boolean;
  readonly jobLogDays: number;
  readonly onFailure?: FailureHook | undefined;
}

export function isWarehouse(given: unknown): given is Warehouse {
  return (given as Warehouse | undefined)?.kind === 'warehouse';
}

export function checkWarehouse(given: Warehouse): void {
  if (isWarehouse(given)) return;
  throw new RedError(
    'INVALID_DEFINITION',
    'Pass the warehouse as defineWarehouse() returns it. Nothing was changed.',
  );
}

export function isLoadJob(job: Job): job is LoadJob {
  return 'table' in job;
}

export function feedsOf({ name: table, domains }: Table): Feed[] {
  return (domains.length > 0 ? domains : [{ name: defaultDomain }]).map(({ name }) => ({
    table,
    domain: name,
  }));
}

/** The table of a job's source, and the child tables that its lists feed. */
export function tablesOf({ table, options: { children = [] } }: LoadJob): Table[] {
  return [table, ...children.map((child) => child.table)];
}

/** The jobs that load a feed. */
export function sourcesOf({ jobs }: Warehouse, { table, domain }: Feed): LoadJob[] {
  return jobs
    .filter(isLoadJob)
    .filter((job) => tablesOf(job).some(({ name }) => name === table) && job.domain === domain);
}

export function feedsOfGroup({ groups }: Warehouse, group: string | undefined): readonly Feed[] {
  return groups.find(({ name }) => name === group)?.feeds ?? [];
}

export function pathIn({ root = '.' }: Warehouse, path: string): string {
  return resolve(root, path);
}

/** The warehouse's calendar. Without one, every day is a working day, in the table's own time zone. */
export function calendarOf(warehouse: Warehouse | undefined, table?: Table): Calendar {
  return warehouse?.calendar ?? everyDay(table?.timeZone);
}

/** The business day of one of a table's business times, which is a date already or an instant. */
export function businessDayOf(calendar: Calendar, { businessTime }: Table, moment: string): string {
  return businessTime === 'date' ? moment : businessDay(calendar, Date.parse(moment));
}

/** The definitions that a mirror uses, if its source has tables of these names. */
export function tablesToMirror({ tables, jobs }: Warehouse): Table[] {
  const isLoaded = (table: Table): boolean =>
    jobs.some((job) => isLoadJob(job) && tablesOf(job).some(({ name }) => name === table.name));
  return tables.filter((table) => table.businessTime === 'timestamp' && !isLoaded(table));
}
