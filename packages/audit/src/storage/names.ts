import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';

/** The kind of a batch's run. */
export const batchKind = 'batch';

/** Statements are numbered in strides, which leaves room to place one before those that it set off. */
export const stepStride = 1000;

export function adm(db: SqlDatabase, object: string): Fragment {
  return db.name('adm', object);
}

type Setting = 'batch' | 'user_name' | 'undoing' | `nested_${number}`;

/** Settings carry the name of `adm`, so that the warehouses of one database keep their batches apart. */
export function settingName(db: SqlDatabase, setting: Setting): string {
  return `${db.schema('adm')}.${setting}`;
}

// What follows is spelled with `pg_catalog`, because the stamping trigger runs under the writer's search path.

const differs = raw('operator(pg_catalog.<>)');

/** A setting reads as empty, not as null, once a transaction on the connection has had it. */
export function setting(db: SqlDatabase, name: Setting): Fragment {
  const value = sql`pg_catalog.current_setting(${settingName(db, name)}, true)`;
  return sql`(case when ${value} ${differs} '' then ${value} end)`;
}

/** `current_user` would be the owner of whichever security definer function is running. */
export const writingRole = sql`
  (case when pg_catalog.current_setting('role') ${differs} 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end)`;

/** Anyone can make the setting, so it counts only for a role that could change RED's own objects anyway. */
export function isUndoing(db: SqlDatabase): Fragment {
  return sql`
    (${setting(db, 'undoing')} is not null
     and pg_catalog.has_schema_privilege(${writingRole}::pg_catalog.name, ${db.schema('adm')}, 'create'))`;
}
