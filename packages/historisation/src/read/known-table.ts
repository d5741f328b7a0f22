import {
  type Database,
  type Fragment,
  migrate,
  RedError,
  type SqlDatabase,
  sql,
  type Table,
} from '@red/core';
import { isJoined } from '@red/core/internal';
import { RowLayout } from '../model/table/row-layout.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { type KeySelect, keySelect, readDefinition, wantedBsk } from '../store/postgres/key-select.js';
import type { NarrowRows } from '../store/postgres/narrow-rows.js';
import type { SecuredKeySelect } from '../store/postgres/secured-key-select.js';
import { relationsOf } from '../views/sql/relations.js';
import { RowShape } from './row-shape.js';

/** What a handle remembers of a table, to read it in a single statement. */
export interface KnownTable {
  readonly db: SqlDatabase;
  readonly layout: RowLayout;
  readonly shape: RowShape;
  /** A condition that holds until the table's definition changes. */
  readonly isUnchanged: Fragment;
  readonly select: KeySelect;
  /** What follows a select list to give the columns of all the wanted key's versions. It ends in a WHERE clause. */
  readonly ofKey: Fragment;
  narrow?: Promise<NarrowRows | undefined>;
  secured?: Promise<SecuredKeySelect | undefined>;
}

/** Gives nothing, and forgets the table, if the work fails with one of RED's errors. */
export async function withKnownTable<Result>(
  db: Database,
  table: Table,
  signal: AbortSignal | undefined,
  work: (known: KnownTable) => Promise<Result | undefined>,
): Promise<Result | undefined> {
  // A statement for an outdated definition may fail, which a joined transaction would not survive.
  if (db?.kind !== 'postgres' || table.distributed || isJoined(db)) return undefined;
  const remembered = db.slot('historisation/known-tables', () => new WeakMap<Table, KnownTable>());
  try {
    const known = remembered.get(table) ?? (await learnTable(db, table, signal));
    if (!known) return undefined;
    remembered.set(table, known);
    return await work(known);
  } catch (error) {
    if (!(error instanceof RedError)) throw error;
    remembered.delete(table);
    return undefined;
  }
}

/** Gives nothing if the table is missing or distributed. */
async function learnTable(
  db: SqlDatabase,
  table: Table,
  signal: AbortSignal | undefined,
): Promise<KnownTable | undefined> {
  await migrate(db, historyFormat);
  const { stored, isUnchanged } = await readDefinition(db, table.name, signal);
  if (!stored || stored.distributed) return undefined;
  const { versions, columns } = relationsOf(db, stored);
  return {
    db,
    layout: new RowLayout(stored),
    shape: new RowShape(table, stored),
    isUnchanged,
    select: keySelect(db, table.name, isUnchanged),
    ofKey: sql`${columns} from ${versions} v where bsk = ${wantedBsk}`,
  };
}
