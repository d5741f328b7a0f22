import { readTypes } from '@red/connectors/internal';
import { alignColumns, type Description, type LoggedColumn } from '../model/align-columns.js';
import { isSame, type SourceColumn, type SourceTable } from '../model/source-table.js';
import { readSourceTables } from '../source/read-source-tables.js';
import { waitUntilVisible } from '../source/transactions.js';
import type { MirrorRun } from './mirror-run.js';

/** The columns that the WAL has of a table, in its order. */
export function loggedColumns({ columns }: SourceTable): SourceColumn[] {
  return columns.filter(({ isGenerated }) => !isGenerated);
}

/** A table as the WAL describes it. That is `before` itself, unless its columns or its key have changed. */
export async function describedTable(
  run: MirrorRun,
  before: SourceTable,
  description: Description,
): Promise<SourceTable> {
  const logged = description.columns;
  const outline = (columns: readonly Pick<LoggedColumn, 'name' | 'typeOid'>[]): unknown =>
    columns.map(({ name, typeOid }) => [name, typeOid]);
  const known = loggedColumns(before);
  const columns = isSame(outline(known), outline(logged))
    ? known
    : await numberColumns(run, before, description);
  // With REPLICA IDENTITY FULL the WAL names no key.
  const key = columns.filter((_, place) => logged[place]?.inKey).map(({ number }) => number);
  const hasSameKey =
    key.length === 0 ||
    isSame(
      key,
      before.key.toSorted((left, right) => left - right),
    );
  if (columns === known && hasSameKey) return before;
  const generated = before.columns.filter(
    ({ isGenerated, number }) => isGenerated && !columns.some((each) => each.number === number),
  );
  return {
    ...before,
    columns: [...columns, ...generated].sort((left, right) => left.number - right.number),
    lastColumn: Math.max(before.lastColumn, ...columns.map(({ number }) => number)),
    key: hasSameKey ? before.key : key,
  };
}

/** The WAL has no numbers, and the catalogue is already further on. */
async function numberColumns(
  { control, server, record }: MirrorRun,
  before: SourceTable,
  { transaction, columns: logged }: Description,
): Promise<SourceColumn[]> {
  await waitUntilVisible(control, transaction);
  const [now] = await readSourceTables(control, server, record.setup, before.oid);
  const typeOf = await readTypes(
    control,
    logged.map(({ typeOid }) => typeOid),
  );
  const numbers = alignColumns(logged, before, now);
  return logged.map(({ name, typeOid }, place) => {
    const number = numbers[place] as number;
    const [old, present] = [before, now].map((table) =>
      table?.columns.find((column) => column.number === number),
    );
    const { type, form } = old?.typeOid === typeOid ? old : typeOf(typeOid);
    return {
      number,
      name,
      typeOid,
      type,
      form,
      isGenerated: false,
      filledOldRows: (old ?? present)?.filledOldRows ?? false,
      laterName: present?.name === name ? undefined : present?.name,
      isInDoubt:
        old && !present && !before.key.includes(number) && (old.name !== name || old.isInDoubt)
          ? true
          : undefined,
    };
  });
}

/** Notes the partitions that have changes, and that the catalogue has not shown yet. One may be gone again before it does. */
export function withPartitions(table: SourceTable, oids: readonly number[]): SourceTable {
  const unknown = table.isPartitioned ? oids.filter((oid) => !(oid in table.files)) : [];
  if (unknown.length === 0) return table;
  return {
    ...table,
    files: { ...table.files, ...Object.fromEntries(unknown.map((oid) => [oid, 'unknown'])) },
  };
}
