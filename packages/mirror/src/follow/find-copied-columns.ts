import { choiceOf } from '../model/choices.js';
import { FirstValues, withCopy } from '../model/copied-columns.js';
import type { KnownTable } from '../model/mirror-record.js';
import type { SourceTable } from '../model/source-table.js';
import type { Batch } from '../stream/change-buffer.js';
import { rowLists } from '../stream/row-lists.js';
import { endOf, readRowMessage } from '../stream/row-message.js';
import type { TableSurvey } from '../stream/survey-batch.js';
import { loggedColumns } from './logged-tables.js';
import { type MirrorRun, save } from './mirror-run.js';

/**
 * Compares the first values of added columns with the older columns, in the tables that have excluded or personal ones.
 * `shapes` has each table's descriptions in the batch. True if something was learnt, which is then stored.
 */
export async function findCopiedColumns(
  run: MirrorRun,
  batch: Batch,
  surveys: ReadonlyMap<number, TableSurvey>,
  shapes: ReadonlyMap<number, readonly SourceTable[]>,
): Promise<boolean> {
  const { setup } = run.record;
  const tables = setup.tables.map((table) => {
    const [survey, inOrder] = [surveys.get(table.source.oid), shapes.get(table.source.oid)];
    if (!survey || !inOrder) return table;
    const added = notComparedYet(table, inOrder).map((number) => new FirstValues(number));
    if (added.length === 0) return table;
    const choice = choiceOf(table, setup.tables, setup.choices);
    const older = table.source.columns.map((column) => choice.column(column));
    if (older.every(({ isChosen, personal }) => isChosen && !personal)) return table;

    const columns = inOrder.map(loggedColumns);
    for (const list of rowLists(batch, table.source.oid, survey, 'block'))
      for (let index = 0; index < list.length; index++) {
        const [block, start] = [list.block(index), list.start(index)];
        const { after = [] } = readRowMessage(block, start, endOf(block, start));
        for (const values of added) values.add(columns[list.described(index)] ?? [], after);
      }
    return added.reduce((known, values) => {
      const originals = values.originals();
      return originals ? withCopy(known, values.number, originals, true) : known;
    }, table);
  });
  if (tables.every((table, index) => table === setup.tables[index])) return false;
  await save(run, { setup: { ...setup, tables } });
  return true;
}

function notComparedYet({ source, addedColumns = {} }: KnownTable, shapes: readonly SourceTable[]): number[] {
  const comparable = shapes.flatMap(({ columns }) => columns.filter(({ type }) => type !== 'boolean'));
  return [...new Set(comparable.map(({ number }) => number))].filter((number) => {
    const added = addedColumns[number];
    return added ? !added.isCompared : !source.columns.some((column) => column.number === number);
  });
}
