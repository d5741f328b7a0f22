import { type Database, migrate, RedError, type SqlDatabase, type Table } from '@red/core';
import { refuseEarlyDate, refuseEarlyKnowledge } from '../history/horizon.js';
import { checkTable } from '../model/table/check-table.js';
import { RowLayout } from '../model/table/row-layout.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { type KeySelect, openKeySelect } from '../store/postgres/key-select.js';
import { buildFilter, domainFilter, keysNamedBy } from './build-query.js';
import { readKnownAt, settledBound } from './known-at.js';
import type { ReadOptions } from './read-options.js';
import { RowShape } from './row-shape.js';
import { keyedDecoder, type Row } from './select-rows.js';

interface KnownTable {
  readonly layout: RowLayout;
  readonly shape: RowShape;
  readonly select: KeySelect;
}

/**
 * The fast path for a read of one key: a single statement, built from what the handle remembers of the table. It
 * returns nothing for any other read, and on any doubt or error. The caller then reads in a transaction, as usual.
 */
export async function readOneKey(
  db: Database,
  table: Table,
  options: ReadOptions,
): Promise<Row[] | undefined> {
  checkTable(table);
  const { where, fused } = options;
  const namesKey = where && table.key.every((name) => name in where);
  if (db?.kind !== 'postgres' || table.distributed || fused || !namesKey) return undefined;

  const remembered = db.slot('historisation/known-tables', () => new WeakMap<Table, KnownTable>());
  try {
    let known = remembered.get(table);
    if (!known) {
      await migrate(db, historyFormat);
      const opened = await openKeySelect(db, table.name, options.signal);
      if (!opened) return undefined;
      const { stored, select } = opened;
      known = { layout: new RowLayout(stored), shape: new RowShape(table, stored), select };
      remembered.set(table, known);
    }
    return await selectKey(db, known, options);
  } catch (error) {
    if (!(error instanceof RedError)) throw error;
    remembered.delete(table);
    return undefined;
  }
}

async function selectKey(
  db: SqlDatabase,
  known: KnownTable,
  options: ReadOptions,
): Promise<Row[] | undefined> {
  const { layout, shape, select } = known;
  const { time, table } = layout;
  const filter = buildFilter(known, options);
  const [key, ...others] = keysNamedBy(layout, filter.conditions) ?? [];
  const knownAt = options.knownAt === undefined ? undefined : readKnownAt(options.knownAt, table.timeZone);
  if (key === undefined || others.length > 0 || (knownAt && knownAt > settledBound(db, table.name)))
    return undefined;

  const on = options.on === undefined ? time.now() : time.option('on', options.on);
  const query = { ...filter, domain: domainFilter(known, options.domain), on, knownAt };
  const found = await select(key, query, options.signal);
  if (!found) return undefined;
  refuseEarlyDate(layout, found.horizon, on, 'There is no answer for');
  if (knownAt) refuseEarlyKnowledge(layout, found.horizon, knownAt);
  return keyedDecoder(shape, options)(found.lines);
}
