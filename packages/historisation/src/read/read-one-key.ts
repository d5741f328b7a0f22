import { type Database, migrate, RedError, type SqlDatabase, type Table } from '@red/core';
import { refuseEarlyDate, refuseEarlyKnowledge } from '../history/horizon.js';
import { checkTable } from '../model/table/check-table.js';
import { RowLayout } from '../model/table/row-layout.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { type KeySelect, openKeySelect } from '../store/postgres/key-select.js';
import { buildChoice, domainFilter, keysNamedBy } from './build-query.js';
import { readKnownAt, settledBound } from './known-at.js';
import type { ReadOptions } from './read-options.js';
import { RowShape } from './row-shape.js';
import { placedDecoder, type Row } from './select-rows.js';

interface KnownTable {
  readonly layout: RowLayout;
  readonly shape: RowShape;
  readonly select: KeySelect;
}

/**
 * Answers a read of one key with one statement, from what the handle remembers of the table. It gives nothing for any
 * other read, and wherever there is doubt or an error: the read then takes its transaction, which has the last word.
 */
export async function readOneKey(
  db: Database,
  table: Table,
  options: ReadOptions,
): Promise<Row[] | undefined> {
  checkTable(table);
  const { where, fused } = options;
  if (
    db?.kind !== 'postgres' ||
    table.distributed ||
    fused ||
    !where ||
    !table.key.every((name) => name in where)
  )
    return undefined;

  const remembered = db.slot('historisation/known-tables', () => new WeakMap<Table, KnownTable>());
  try {
    const known = remembered.get(table) ?? (await learnTable(db, table, options));
    if (!known) return undefined;
    remembered.set(table, known);
    return await selectKey(db, known, options);
  } catch (error) {
    if (!(error instanceof RedError)) throw error;
    remembered.delete(table);
    return undefined;
  }
}

async function learnTable(
  db: SqlDatabase,
  table: Table,
  { signal }: ReadOptions,
): Promise<KnownTable | undefined> {
  await migrate(db, historyFormat);
  const opened = await openKeySelect(db, table.name, signal);
  return (
    opened && {
      layout: new RowLayout(opened.stored),
      shape: new RowShape(table, opened.stored),
      select: opened.select,
    }
  );
}

async function selectKey(
  db: SqlDatabase,
  known: KnownTable,
  options: ReadOptions,
): Promise<Row[] | undefined> {
  const { layout, shape, select } = known;
  const { time, table } = layout;
  const choice = buildChoice(known, options);
  const [key, ...others] = keysNamedBy(layout, choice.conditions) ?? [];
  const knownAt = options.knownAt === undefined ? undefined : readKnownAt(options.knownAt, table.timeZone);
  if (key === undefined || others.length > 0 || (knownAt && knownAt > settledBound(db, table.name)))
    return undefined;

  const on = options.on === undefined ? time.now() : time.option('on', options.on);
  const query = { ...choice, domain: domainFilter(known, options.domain), on, knownAt };
  const found = await select(key, query, options.signal);
  if (!found) return undefined;
  refuseEarlyDate(layout, found.horizon, on, 'There is no answer for');
  if (knownAt) refuseEarlyKnowledge(layout, found.horizon, knownAt);
  return placedDecoder(shape, options)(found.lines);
}
