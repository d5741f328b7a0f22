import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { type AuditField, defaultFieldNames, type FieldNames, fieldEntries } from '../model/field-names.js';
import { zonelessType } from '../storage/audit-fields.js';
import { isUndoing, setting, settingName, writingRole } from '../storage/names.js';
import type { Relation } from '../storage/relation.js';

/**
 * The body of the trigger function that fills the audit fields, whatever the statement gave for them. It runs for every row, so for
 * speed it sets neither role nor search path, and qualifies every name instead.
 */
export function stampBody(
  db: SqlDatabase,
  { columns, generated, notNull }: Relation,
  names: FieldNames,
): string {
  const batch = sql`${setting(db, 'batch')}::pg_catalog.int4`;
  const user = sql`coalesce(${setting(db, 'user_name')}, ${writingRole})`;
  const fields = fieldEntries(names);
  const isOfUpdate = (field: AuditField): boolean => field.startsWith('update');
  function stampOf(field: AuditField, name: string): Fragment {
    if (!field.endsWith('_at')) return field.endsWith('_by') ? user : batch;
    const now = sql`pg_catalog.clock_timestamp()`;
    const isZoneless = columns.some((each) => each.name === name && each.type === zonelessType);
    return isZoneless ? sql`pg_catalog.timezone('UTC', ${now})` : now;
  }
  // Default names stay bare, so that a function from an earlier release counts as up to date.
  const column = (name: string): Fragment =>
    Object.hasOwn(defaultFieldNames, name) ? raw(name) : identifier(name);
  const assign = (value: (field: AuditField, name: string) => Fragment, some = fields): Fragment[] =>
    some.map(([field, name]) => sql`new.${column(name)} := ${value(field, name)};`);
  const lines = (assignments: readonly Fragment[]): Fragment => join(assignments, '\n        ');
  // An ORM's `updated_at` is often NOT NULL, and then starts as the time of creation.
  const onInsert = assign((field, name) =>
    isOfUpdate(field) && !notNull.includes(name) ? sql`null` : stampOf(field, name),
  );
  const onUpdate = assign(
    stampOf,
    fields.filter(([field]) => isOfUpdate(field)),
  );
  const restored = assign((_field, name) => sql`old.${column(name)}`);
  const fieldsOf = (row: Fragment): Fragment =>
    sql`row(${join(fields.map(([, name]) => sql`${row}.${column(name)}`))})`;
  // Generated columns are computed after this trigger, so the comparison must ignore them. Setting them to NULL by name
  // still works after one is dropped.
  const blanks = JSON.stringify(Object.fromEntries(generated.map((name) => [name, null])));
  const comparable = (row: Fragment): Fragment =>
    generated.length > 0 ? sql`pg_catalog.jsonb_populate_record(${row}, ${blanks})` : row;

  return withLiterals(sql`
    begin
      -- An undo puts the fields back as they were. The outer test only spares other writes the inner one.
      if pg_catalog.current_setting(${settingName(db, 'undoing')}, true) operator(pg_catalog.=) 'on' then
        if ${isUndoing(db)} and pg_catalog.pg_trigger_depth() operator(pg_catalog.=) 1 then return new; end if;
      end if;
      if tg_op operator(pg_catalog.=) 'INSERT' then
        ${lines(onInsert)}
        return new;
      end if;

      if pg_catalog.record_image_ne(${fieldsOf(sql`new`)}, ${fieldsOf(sql`old`)}) then
        ${join(restored, ' ')}
      end if;
      if pg_catalog.record_image_ne(${comparable(sql`new`)}, ${comparable(sql`old`)}) then
        ${lines(onUpdate)}
      end if;
      return new;
    end`);
}
