import { type Fragment, type SqlDatabase, sql, withLiterals } from '@red/core';
import { isUndoing, setting, writingRole } from '../storage/names.js';
import type { Relation } from '../tracking/find-relation.js';

/**
 * The trigger function that fills the audit fields, whatever the statement gave for them. It runs for every row, so
 * it spares the switch of role and search path, and qualifies every name instead.
 */
export function stampFunction(db: SqlDatabase, { generated }: Relation): Fragment {
  const batch = sql`${setting(db, 'batch')}::pg_catalog.int4`;
  const user = sql`coalesce(${setting(db, 'user_name')}, ${writingRole})`;
  // Generated columns are computed after this trigger. Blanking them by name also works once they are dropped.
  const blanks = JSON.stringify(Object.fromEntries(generated.map((name) => [name, null])));
  const comparable = (row: Fragment): Fragment =>
    generated.length > 0 ? sql`pg_catalog.jsonb_populate_record(${row}, ${blanks})` : row;

  const body = sql`
    begin
      if ${isUndoing(db)} and pg_catalog.pg_trigger_depth() operator(pg_catalog.=) 1 then
        return new;
      end if;
      if tg_op operator(pg_catalog.=) 'INSERT' then
        new.create_batch_id := ${batch};
        new.created_by := ${user};
        new.created_at := pg_catalog.clock_timestamp();
        new.update_batch_id := null;
        new.update_by := null;
        new.update_at := null;
        return new;
      end if;

      new.create_batch_id := old.create_batch_id;
      new.created_by := old.created_by;
      new.created_at := old.created_at;
      new.update_batch_id := old.update_batch_id;
      new.update_by := old.update_by;
      new.update_at := old.update_at;
      if pg_catalog.record_image_ne(${comparable(sql`new`)}, ${comparable(sql`old`)}) then
        new.update_batch_id := ${batch};
        new.update_by := ${user};
        new.update_at := pg_catalog.clock_timestamp();
      end if;
      return new;
    end`;
  return sql`() returns trigger language plpgsql as ${withLiterals(body)}`;
}
