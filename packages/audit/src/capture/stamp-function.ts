import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { auditFields } from '../storage/audit-fields.js';
import { isUndoing, setting, settingName, writingRole } from '../storage/names.js';
import type { Relation } from '../storage/relation.js';

const fields = Object.keys(auditFields);
const fieldsOf = (row: string): Fragment =>
  raw(`row(${fields.map((field) => `${row}.${field}`).join(', ')})`);

/**
 * The trigger function that fills the audit fields, whatever the statement gave for them. It runs for every row, so for
 * speed it sets neither role nor search path, and qualifies every name instead.
 */
export function stampFunction(db: SqlDatabase, { generated }: Relation): Fragment {
  const batch = sql`${setting(db, 'batch')}::pg_catalog.int4`;
  const user = sql`coalesce(${setting(db, 'user_name')}, ${writingRole})`;
  // Generated columns are computed after this trigger, so the comparison must ignore them. Setting them to NULL by name
  // still works after one is dropped.
  const blanks = JSON.stringify(Object.fromEntries(generated.map((name) => [name, null])));
  const comparable = (row: Fragment): Fragment =>
    generated.length > 0 ? sql`pg_catalog.jsonb_populate_record(${row}, ${blanks})` : row;

  const body = sql`
    begin
      -- An undo puts the fields back as they were. The outer test only spares other writes the inner one.
      if pg_catalog.current_setting(${settingName(db, 'undoing')}, true) operator(pg_catalog.=) 'on' then
        if ${isUndoing(db)} and pg_catalog.pg_trigger_depth() operator(pg_catalog.=) 1 then return new; end if;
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

      if pg_catalog.record_image_ne(${fieldsOf('new')}, ${fieldsOf('old')}) then
        ${raw(fields.map((field) => `new.${field} := old.${field};`).join(' '))}
      end if;
      if pg_catalog.record_image_ne(${comparable(sql`new`)}, ${comparable(sql`old`)}) then
        new.update_batch_id := ${batch};
        new.update_by := ${user};
        new.update_at := pg_catalog.clock_timestamp();
      end if;
      return new;
    end`;
  return sql`() returns trigger language plpgsql as ${withLiterals(body)}`;
}
