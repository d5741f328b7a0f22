import { type Database, sql } from '@red/core';
import { layers } from '@red/core/internal';
import type { Receipt } from '@red/gdpr';

type Relations = Receipt['relations'];

/**
 * The tables whose files may still hold an erased person's data. These are in the receipt. A repeated erasure changes
 * no rows, so its receipt lists none, and all tables that an erasure can affect are rewritten instead.
 */
export async function tablesToRewrite(db: Database, receipt: Receipt): Promise<Relations> {
  const isRepeated =
    receipt.unknown === 0 &&
    Object.values(receipt.tables).every(({ deleted, anonymised }) => deleted + anonymised === 0) &&
    (Object.hasOwn(receipt.tables, receipt.table) ||
      Object.values(receipt.tracked).every(
        ({ rows, entries, retained }) => retained || rows + entries === 0,
      ));
  if (db.kind === 'memory' || !isRepeated) return receipt.relations;
  return db.query<Relations[number]>(sql`
    select nspname as schema, relname as name
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'm') and nspname = any(${layers.map(db.schema)}::text[])
       or c.oid = any(${Object.keys(receipt.tracked)}::regclass[])
       or c.oid = 'pg_statistic'::regclass
    order by nspname = 'pg_catalog', 1, 2`);
}
