import { type ColumnFormat, type Database, RedError, type Table } from '@red/core';
import {
  type Advice,
  advise,
  callbackOption,
  checkInput,
  columnFormatsSchema,
  signalOption,
} from '@red/core/internal';
import { z } from 'zod';
import type { Transform } from '../delivery/transformed.js';
import { storedRejects } from '../history/stored-rejects.js';
import type { LoadResult } from '../load/finish/end-run.js';
import { runLoads } from '../load/load.js';
import { type LoadPlan, planLoad } from '../load/plan/load-plan.js';
import type { RejectRecord } from '../model/records/records.js';
import { mergeFormats } from '../model/table/field-formats.js';
import { BusinessTime } from '../model/timeline/business-time.js';
import { type Reject, showReject } from '../read/rejects.js';
import { withTable } from '../read/with-table.js';
import { ReplayedChildren } from './replayed-children.js';

type Fixed = object | 'discard' | undefined;

/** Which rejects `replayRejects` loads, and how to fix them first. */
export interface ReplayOptions {
  /** The run whose rejects are replayed. */
  readonly run: number;
  /**
   * Returns the fixed fields, `'discard'` to give the record up, or nothing to leave it for later. Without it, all
   * rejects are replayed as they are, which helps after a type was widened or a code was matched.
   */
  readonly fix?: ((fields: Record<string, unknown>, reject: Reject) => Fixed | Promise<Fixed>) | undefined;
  /** Required if the run had a transform, because its rejects are stored as they were before the transform. */
  readonly transform?: Transform | undefined;
  /** The definitions of the run's child tables. Needed only for those that have checks in code. */
  readonly children?: readonly Table[] | undefined;
  /** Formats by column, on top of those that the run's source declared. */
  readonly formats?: Readonly<Record<string, ColumnFormat>> | undefined;
  readonly force?: boolean | undefined;
  readonly user?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Loads a run's rejects as a delta under their own business date. The new run ranks with the old one, and depends on it. */
export async function replayRejects(db: Database, table: Table, options: ReplayOptions): Promise<LoadResult> {
  const schema = z.strictObject({
    run: z.int32(),
    fix: callbackOption,
    transform: callbackOption,
    children: z.array(z.looseObject({ name: z.string() })).optional(),
    formats: columnFormatsSchema.optional(),
    force: z.boolean().optional(),
    user: z.string().optional(),
    signal: signalOption,
  });
  checkInput(schema, options, 'The options of the replay');
  const { run, fix = (fields) => fields, transform, force, user, signal } = options;

  const { record, open = [] } =
    (await withTable(db, table, { signal }, async (scope) => ({
      record: (await scope.stores.control.list({ runs: [run] }))[0],
      open: (await storedRejects(scope, run)).filter(({ replayedBy }) => replayedBy === undefined),
    }))) ?? {};
  if (!record?.reading || record.reversedBy) return discardRejects(db, table, options, open);
  const { header, spelling, transformed, partial, dateColumn, sequenceColumn, deleted } = record.reading;
  const time = new BusinessTime(table);
  const listed = open.map((stored) => showReject(stored, time));
  if (transformed && !transform && listed.some(({ origin }) => !origin))
    throw notReplayable(advise`Run ${run} had a transform. ${{ kind: 'sameTransform' }}`);

  const valueFormat = {
    ...spelling,
    formats: mergeFormats(table, record, spelling.formats, options.formats),
  };
  const completesFull = record.mode === 'full' || record.reading.completesFull === true;
  const children = await ReplayedChildren.find(
    db,
    run,
    record.reading.children ?? [],
    options.children ?? [],
  );
  const transformedLines = new Set<number>();
  const records: object[] = [];
  const handled = new Set<number>();
  for (const reject of listed) {
    const fixed = await fix(children.fieldsOf(reject), reject);
    if (fixed === undefined || (fixed !== 'discard' && stillHasWrongFieldCount(reject, fixed))) continue;
    if (fixed !== 'discard') records.push(children.withoutEmptiedLists(reject, fixed));
    if (fixed !== 'discard' && reject.origin) transformedLines.add(records.length);
    handled.add(reject.line);
  }
  const keysLeftOpen = new Set(open.filter(({ line }) => !handled.has(line)).map(({ bsk }) => bsk));
  const splitsKey = open.some(({ line, bsk }) => bsk && handled.has(line) && keysLeftOpen.has(bsk));
  if (table.validity && completesFull && splitsKey)
    throw notReplayable(
      "A key's records make up its whole timeline. Fix or discard all of them in one replay",
    );
  if (handled.size === 0) throw notReplayable(`Run ${run} has no open rejects, or none was fixed`);

  const planned = planLoad(table, Object.assign(records, { valueFormat }), {
    mode: 'delta',
    businessDate: record.date,
    domain: record.domain,
    dependsOn: [record.group],
    partial,
    dateColumn,
    sequenceColumn,
    deleted,
    transform,
    children: children.loads,
    force,
    user,
  });
  const plan: LoadPlan = {
    ...planned,
    children: children.planned(planned.children, handled),
    transformedLines,
    subject: `The replay of run ${run} in table "${table.name}"`,
    replays: run,
    ignoredNames: [...header, ...(record.reading.children ?? []).map(({ from }) => from)],
    completesFull,
    changeLog: record.reading.changeLog,
    alongside: closing(run, handled),
  };
  const [result] = await runLoads(db, [plan], signal);
  return result as LoadResult;
}

/**
 * The rejects of a held or reversed run cannot be loaded without the rest of their delivery, but they can be discarded.
 * That is logged as an empty correction, because a delta would count as a delivery.
 */
async function discardRejects(
  db: Database,
  table: Table,
  { run, fix, user, signal }: ReplayOptions,
  open: readonly RejectRecord[],
): Promise<LoadResult> {
  if (open.length === 0) throw notReplayable(`Run ${run} has no open rejects in table "${table.name}"`);
  const refusal = notReplayable(
    `Run ${run} is held or reversed. Load its delivery again, or discard its rejects`,
  );
  const time = new BusinessTime(table);
  const discarded = new Set<number>();
  for (const reject of open.map((stored) => showReject(stored, time))) {
    const fixed = await fix?.({ ...reject.fields }, reject);
    if (fixed === 'discard') discarded.add(reject.line);
    else if (fixed !== undefined) throw refusal;
  }
  if (discarded.size === 0) throw refusal;
  const plan = planLoad(table, [], { mode: 'delta', domain: open[0]?.domain, user });
  const alongside = closing(run, discarded);
  const [result] = await runLoads(db, [{ ...plan, mode: 'correction', replays: run, alongside }], signal);
  return result as LoadResult;
}

/** Closes these lines of a run's rejects, within the transaction of the run that deals with them. */
function closing(run: number, lines: ReadonlySet<number>): NonNullable<LoadPlan['alongside']> {
  return async ({ stores }, replay) => {
    const stored = await storedRejects({ stores }, run);
    if (stored.some(({ line, replayedBy }) => replayedBy && lines.has(line)))
      throw notReplayable(`Another run has replayed rejects of run ${run} meanwhile. List them again`);
    stores.rejects.markReplayed({ places: [...lines].map((line) => ({ run, line })) }, replay.id);
    return [];
  };
}

/** Such a record stays rejected: its fields are shifted, and loading it by their names would store wrong values. */
function stillHasWrongFieldCount({ code, fields }: Reject, fixed: object): boolean {
  return code === 'FIELD_COUNT' && JSON.stringify(Object.keys(fixed)) === JSON.stringify(Object.keys(fields));
}

function notReplayable(reason: string | Advice): RedError {
  return new RedError('NOT_REPLAYABLE', advise`${reason}. Nothing was changed.`);
}
