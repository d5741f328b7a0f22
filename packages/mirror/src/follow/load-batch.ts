import { batchedRows, changeLog } from '@red/connectors/internal';
import { followErasedKeys, type KeyChange, writtenRecords } from '@red/historisation/internal';
import type { KnownTable, Setup, Target } from '../model/mirror-record.js';
import { sizes } from '../model/sizes.js';
import type { SourceTable } from '../model/source-table.js';
import type { MirrorChange } from '../store/mirror-store.js';
import type { Batch } from '../stream/change-buffer.js';
import { rowLists } from '../stream/row-lists.js';
import { surveyBatch, type TableSurvey } from '../stream/survey-batch.js';
import {
  type Fields,
  type RowChange,
  recordsOf,
  type TupleLayout,
  tableChanges,
} from '../stream/table-changes.js';
import { ChangeWriter, headerOf } from '../stream/write-changes.js';
import { commitLoads, type TableLoad } from './commit-loads.js';
import { completeRows, valueFormat } from './complete-rows.js';
import { findCopiedColumns } from './find-copied-columns.js';
import { describedTable, loggedColumns, withPartitions } from './logged-tables.js';
import type { MirrorRun } from './mirror-run.js';
import { tableFields } from './table-fields.js';
import { takeInTables } from './take-in-tables.js';

const takesChanges = ({ target }: KnownTable): boolean => target !== undefined && target.rows !== 'none';

/** Loads a batch in one transaction. False if it had nothing for the mirrored tables, and nothing was stored. */
export async function loadBatch(run: MirrorRun, batch: Batch): Promise<boolean> {
  const surveys = surveyBatch(batch);
  /** For each table: as it was before the batch, and after each description in it. */
  const shapes = new Map<number, SourceTable[]>();
  const known = new Set(run.record.setup.tables.map(({ source }) => source.oid));
  const described = [...surveys].flatMap(([oid, { descriptions }]) =>
    known.has(oid) ? [] : descriptions.map((each) => [oid, each] as const),
  );
  for (const { source } of run.record.setup.tables.filter(takesChanges)) {
    const survey = surveys.get(source.oid);
    if (!survey) continue;
    const inOrder = [source];
    for (const logged of survey.descriptions)
      inOrder.push(await describedTable(run, inOrder.at(-1) as SourceTable, logged));
    const partitions = described.filter(([, { follows }]) => follows === source.oid).map(([oid]) => oid);
    shapes.set(source.oid, inOrder.with(-1, withPartitions(inOrder.at(-1) as SourceTable, partitions)));
  }
  if (shapes.size === 0) return false;

  const hasLearnt = await findCopiedColumns(run, batch, surveys, shapes);
  const setup = await withLastShapes(run, shapes, hasLearnt);
  const loads = (setup ?? run.record.setup).tables
    .filter(takesChanges)
    .flatMap(({ source: { oid }, target }) => {
      const [survey, inOrder] = [surveys.get(oid), shapes.get(oid)];
      return survey && inOrder && survey.rows + survey.truncates > 0
        ? tableLoad(run, batch, survey, inOrder, target as Target)
        : [];
    });
  await commitLoads(run, 'changes', loads, {
    ...positionAfter(run, batch),
    time: batch.time as number,
    ...(setup && { setup }),
  });
  return true;
}

/** Changes the definitions of the tables whose columns have changed. Unset if there are none. */
async function withLastShapes(
  run: MirrorRun,
  shapes: ReadonlyMap<number, readonly SourceTable[]>,
  hasLearnt: boolean,
): Promise<Setup | undefined> {
  const sources = run.record.setup.tables.map(({ source }) => shapes.get(source.oid)?.at(-1) ?? source);
  const isUnchanged = sources.every((source, index) => source === run.record.setup.tables[index]?.source);
  return isUnchanged && !hasLearnt ? undefined : takeInTables(run, sources, 'stream');
}

function tableLoad(
  run: MirrorRun,
  batch: Batch,
  survey: TableSurvey,
  shapes: readonly SourceTable[],
  target: Target,
): TableLoad {
  const { oid } = shapes[0] as SourceTable;
  const { table } = tableFields(run, target, []);
  const layouts = shapes.map((shape): TupleLayout => {
    const columns = loggedColumns(shape);
    const { fields, blanks } = tableFields(run, target, columns);
    const placed = fields.map(({ name, column, convert }) => ({
      name,
      convert,
      place: columns.indexOf(column),
    }));
    return { fields: placed, blanks, key: table.key };
  });
  const changes = (): Iterable<RowChange[]> => tableChanges(rowLists(batch, oid, survey, 'block'), layouts);
  function* keyChanges(): Generator<KeyChange[]> {
    for (const block of changes())
      yield block.flatMap(({ ended, record }) => (ended && record ? [[ended, record] as const] : []));
  }
  async function* completed(): AsyncGenerator<Fields[]> {
    for await (const block of completeRows(run.db, table, changes)) yield recordsOf(block);
  }
  const groupedByKey = batch.bytes >= sizes.minBytesToSort && batch.bytes <= 1.5 * sizes.batchBytes;
  const whole = writtenRecords({
    header: headerOf(layouts),
    valueFormat,
    totalBytes: batch.bytes,
    groupedByKey,
    batches: (writer) =>
      groupedByKey
        ? new ChangeWriter(layouts, writer).byKey(rowLists(batch, oid, survey, 'all'))
        : new ChangeWriter(layouts, writer).inOrder(rowLists(batch, oid, survey, 'block')),
  });
  // A transaction with a TRUNCATE is alone in its batch, so the load's date is its time.
  return {
    table,
    source: survey.lacksValues
      ? { ...batchedRows(completed), changeLog, valueFormat }
      : Object.assign(whole, { changeLog }),
    endsMissing: survey.truncates > 0,
    prepare: survey.mayChangeKeys ? () => followErasedKeys(run.db, table, keyChanges) : undefined,
  };
}

export function positionAfter(
  { record }: MirrorRun,
  { end, lastCommit = record.lastCommit }: Batch,
): MirrorChange {
  return { position: end, lastCommit };
}
