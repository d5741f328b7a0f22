import { type SqlTransaction, sql } from '@red/core';
import { saveMart, storedMarts } from '../../views/marts/stored-mart.js';

/** Fits the stored definitions of a copied warehouse to their new place. `rename` gives SQL the new schema names. */
export async function adoptDefinitions(tx: SqlTransaction, rename: (sql: string) => string): Promise<void> {
  // A mart is rebuilt from its SQL whenever one of its tables changes, and must not read the source's tables then.
  for (const mart of await storedMarts(tx)) await saveMart(tx, { ...mart, sql: rename(mart.sql) });
  if (tx.db.engine === 'embedded') return;
  // The copied tables are not sharded. A server must know that, so that the next apply distributes them.
  await tx.query(sql`
    update ${tx.db.name('adm', 'table_definition')} set definition = definition || '{"distributed": false}'
    where definition @> '{"distributed": true}'`);
}
