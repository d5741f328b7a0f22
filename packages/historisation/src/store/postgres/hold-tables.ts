import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { fixedStatement, withLiterals } from '@red/core/internal';

/**
 * Waits for a change of these tables' columns, and keeps further ones out until the transaction ends. A definition that
 * is read afterwards therefore fits its table. It shares the round trip of the next query.
 */
export function holdTables(tx: SqlTransaction, names: readonly string[]): void {
  const { db } = tx;
  if (db.engine !== 'server') return;
  for (const name of names) {
    const hold = fixedStatement(db, `historisation/hold ${name}`, () => holdStatement(db.name('psa', name)));
    tx.query({ ...hold, forEffect: true });
  }
}

/** Above read committed, the snapshot may be older than the change. It then has the old definition, and no rewritten row. */
function holdStatement(table: Fragment): Fragment {
  const block = sql`
    begin
      perform from ${table} where false;
      if current_setting('transaction_isolation') in ('repeatable read', 'serializable') then
        if exists (
          select from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
          where c.oid = to_regclass(${withLiterals(table)}) and (
            relfilenode <> pg_relation_filenode(c.oid) or
            attname is distinct from (pg_identify_object_as_address(c.tableoid, c.oid, attnum)).object_names[3])
        ) then
          raise serialization_failure;
        end if;
      end if;
    exception when undefined_table then
    end`;
  return sql`do ${withLiterals(block)}`;
}
