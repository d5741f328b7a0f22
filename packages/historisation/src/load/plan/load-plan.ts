import {
  type AdvisedOption,
  RedError,
  type Reference,
  type Remedy,
  type Source,
  type Table,
  type Transaction,
} from '@red/core';
import { advise, checkInput, invalidOptions, remedy } from '@red/core/internal';
import type { RunHandle, RunLabels } from '@red/registry';
import type { Transform } from '../../delivery/transformed.js';
import type { Counts, Reading } from '../../model/records/records.js';
import { checkTable } from '../../model/table/check-table.js';
import { domainOf } from '../../model/table/domain-of.js';
import { BusinessTime } from '../../model/timeline/business-time.js';
import type { TableStores } from '../../store/stores.js';
import { changeLogOf, withChangeLogOptions } from './change-log-options.js';
import { type PlannedChild, planChildren } from './child-plans.js';
import { type LoadOptions, type LoadProgress, loadOptionsSchema } from './load-options.js';

/** The held run that a load repeats, and what the load must agree with. */
export interface Release {
  readonly run: number;
  /** Unset where the source may have changed. */
  readonly digest: string | undefined;
  /** By table, what was inspected. A load with children has been released for each table that held it. */
  readonly inspected: Readonly<
    Record<string, { readonly counts: Counts; readonly checks: readonly string[] }>
  >;
}

/** One load, with its options checked and every default filled in. */
export interface LoadPlan
  extends Pick<Reading, 'changeLog' | 'partial' | 'dateColumn' | 'sequenceColumn' | 'deleted'> {
  readonly table: Table;
  readonly source: Source;
  /** How messages name the delivery. */
  readonly subject: string;
  readonly mode: 'full' | 'delta' | 'correction';
  /** An incremental source is read from its beginning. */
  readonly compareAll?: boolean;
  /** The load ends the keys that the source lacks, even as a delta: with `compareAll`, or after a TRUNCATE. */
  readonly endsMissing?: boolean;
  /**
   * Its change log has the states of rows, each dated by its transaction. Only a key's last state in a transaction was
   * ever committed, so the others are duplicates, valid or not. Only its rejects are staged.
   */
  readonly isCommitLog?: boolean;
  /** The fields that give each row its validity, in place of those that the table names. */
  readonly validity?: Table['validity'];
  /** Its values are written as a read gives them. So no code is translated, and no invalid value becomes NULL. */
  readonly isCanonical?: boolean;
  readonly domain: string;
  readonly date: string;
  readonly dateWasGiven: boolean;
  readonly today: string;
  readonly unknownColumns: 'refuse' | 'ignore' | 'add';
  /** Undeclared fields that are ignored, whatever `unknownColumns` says. */
  readonly ignoredNames?: readonly string[];
  readonly transform?: Transform | undefined;
  /** In a replay, the lines of records that the transform has made already. */
  readonly transformedLines?: ReadonlySet<number>;
  readonly children: readonly PlannedChild[];
  /** Set for the load of a child table. `index` is its parent's place among the loads of the transaction. */
  readonly parent?: { readonly index: number; readonly reference: Reference };
  readonly expectedRows?: number | undefined;
  readonly force: boolean;
  readonly releases?: Release | undefined;
  /** The source is known to be whole, so nothing holds the delivery, and no warning says that it was forced. */
  readonly neverHeld?: boolean;
  readonly ifLoaded: 'fail' | 'skip' | 'reverse';
  readonly cascade: boolean;
  readonly retryOf?: number | undefined;
  readonly stage: 'changes' | 'all';
  readonly fingerprints: boolean;
  readonly labels: RunLabels;
  readonly onProgress?: ((progress: LoadProgress) => void) | undefined;
  /** It replays the rejects of a full delivery, and so states for their keys what that delivery would have stated. */
  readonly completesFull?: boolean;
  /** The run whose rejects it loads again, and whose rank it takes. If the replay is held, the rejects stay with that run. */
  readonly replays?: number;
  /** Gives the purged run, if any, that had content with this checksum. Such content is skipped. */
  readonly purgedRunOf?: ((checksum: string) => number | undefined) | undefined;
  /** More work for the load's transaction. It gives further warnings for the run's log. */
  readonly alongside?: (
    target: { readonly tx: Transaction; readonly stores: TableStores; readonly isFirstRun: boolean },
    run: RunHandle,
  ) => Promise<readonly { readonly code: string; readonly message: string }[]>;
}

export function planLoad(table: Table, source: Source, options: LoadOptions): LoadPlan {
  checkTable(table);
  requireChecks(table);
  const changeLog = changeLogOf(source);
  const {
    dataset,
    factFamily,
    parserVersion,
    channel,
    user,
    parameters,
    dependsOn,
    businessDate,
    today,
    keepMissing,
    children = [],
    ...given
  } = checkInput(
    loadOptionsSchema,
    changeLog ? withChangeLogOptions(options, changeLog) : options,
    'The options of the load',
  );
  const readable = (source: object): boolean =>
    Symbol.iterator in source ||
    Symbol.asyncIterator in source ||
    'repeatable' in source ||
    'cursorName' in source;
  if (typeof source !== 'object' || source === null || !readable(source)) {
    throw invalidOptions('The source must be a connector such as csv(path), or an iterable of objects');
  }
  const named = (option: AdvisedOption): Remedy => remedy.phrased(option, remedy.option(option));
  const incremental = 'cursorName' in source;
  if (given.mode === 'full' && incremental)
    throw invalidOptions(
      advise`An incremental source brings only what changed, so it is no full delivery. To read all of it, pass ${remedy.option('compareAll', true)}`,
    );
  if (given.compareAll && (!incremental || (table.events && !given.dateColumn)))
    throw invalidOptions(
      advise`${named('compareAll')} needs a source with a cursor and, for a table of events, a ${named('dateColumn')}`,
    );
  if (given.partial && given.mode === 'full')
    throw invalidOptions(
      advise`A full delivery states whole rows. With ${named('partial')}, pass ${remedy.option('mode', 'delta')}`,
    );
  const isChangeFeed = given.dateColumn !== undefined || given.sequenceColumn !== undefined || given.partial;
  const endsMissing = given.compareAll && !table.events && !(keepMissing ?? (isChangeFeed && given.deleted));
  // A change feed stays a delta, because only in a delta do records have their own dates and ranks.
  const mode =
    endsMissing && !isChangeFeed ? 'full' : (given.mode ?? (incremental || given.partial ? 'delta' : 'full'));
  if (given.retryOf !== undefined && 'cursorName' in source)
    throw invalidOptions('An incremental source is read anew each time, so it takes no retryOf');
  if (table.validity && (given.dateColumn || given.sequenceColumn)) {
    throw invalidOptions(
      advise`Rows that bring their own validity take neither ${named('dateColumn')} nor ${named('sequenceColumn')}`,
    );
  }
  if (given.dateColumn && mode === 'full' && !table.events) {
    throw invalidOptions(
      advise`A full delivery has one date. Where records bring their own, pass ${remedy.option('mode', 'delta')}`,
    );
  }

  for (const child of children) {
    checkTable(child.table);
    requireChecks(child.table);
  }
  const time = new BusinessTime(table);
  const unlessGiven = today === undefined ? time.now() : time.option('today', today);
  return {
    ...given,
    onProgress: options.onProgress && guarded(options.onProgress),
    mode,
    children: planChildren(table, children, given),
    endsMissing,
    changeLog: changeLog && true,
    table,
    source,
    subject: `The ${source.fileName ? `file ${JSON.stringify(source.fileName)}` : 'delivery'} for table "${table.name}"`,
    domain: domainOf(table, given.domain),
    date: businessDate === undefined ? unlessGiven : time.option('businessDate', businessDate),
    dateWasGiven: businessDate !== undefined,
    today: unlessGiven,
    stage: given.stage ?? table.stage,
    labels: {
      dataset: dataset ?? table.dataset,
      factFamily,
      parserVersion,
      channel,
      user,
      parameters,
      dependsOn,
    },
  };
}

function guarded(onProgress: (progress: LoadProgress) => void): (progress: LoadProgress) => void {
  return (progress) => {
    try {
      onProgress(progress);
    } catch (cause) {
      throw new RedError(
        'CANCELLED',
        'onProgress threw; see the cause of this error. History is unchanged.',
        { cause },
      );
    }
  };
}

/** A check is code, so a definition read from the database lacks it. A load with that definition would accept bad records. */
export function requireChecks({ name, columns }: Table): void {
  const unchecked = columns.find((column) => 'checked' in column && !column.check && !column.retired);
  if (!unchecked) return;
  throw new RedError(
    'CHECKS_MISSING',
    `Column "${unchecked.name}" of table "${name}" has a check, which is code and is not stored. Nothing was loaded. ` +
      'Load it with the definition that declares the check, in your program or in red.config.ts.',
  );
}
