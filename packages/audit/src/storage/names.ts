import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

/** The kind of a batch's run. */
export const batchKind = 'batch';

/** Steps are this far apart, so that a statement can be placed before those that its triggers caused. */
export const stepStride = 1000;

export function adm(db: SqlDatabase, object: string): Fragment {
  return db.name('adm', object);
}

/** The name of the sequence that numbers the statements in history. */
export function stepSequence(db: SqlDatabase): string {
  return withLiterals(adm(db, 'history_step'));
}

type Setting = 'batch' | 'user_name' | 'undoing' | `nested_${number}`;

/** Settings carry the name of `adm`, so that the warehouses of one database keep their batches apart. */
export function settingName(db: SqlDatabase, setting: Setting): string {
  return `${db.schema('adm')}.${setting}`;
}

// The SQL below names `pg_catalog` everywhere, because the stamp trigger runs under the writer's search path.

const differs = raw('operator(pg_catalog.<>)');

/** NULL where the setting is empty. Postgres gives an empty text once an earlier transaction has set it. */
export function setting(db: SqlDatabase, name: Setting): Fragment {
  const value = sql`pg_catalog.current_setting(${settingName(db, name)}, true)`;
  return sql`(case when ${value} ${differs} '' then ${value} end)`;
}

/** The role that writes. `current_user` would give the owner of the running security definer function. */
export const writingRole = sql`
  (case when pg_catalog.current_setting('role') ${differs} 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end)`;

/**
 * Whether an undo is running. Any role can set the setting, so it counts only for one that could alter RED's objects.
 */
export function isUndoing(db: SqlDatabase): Fragment {
  return sql`
    (${setting(db, 'undoing')} is not null
     and pg_catalog.has_schema_privilege(${writingRole}::pg_catalog.name, ${db.schema('adm')}, 'create'))`;
}

/** SQL that puts the rest of the transaction into a batch. Without a user, the transaction keeps the one it has. */
export function stampStatement(db: SqlDatabase, id: number, user: string | undefined): Fragment {
  const batch = sql`select pg_catalog.set_config(${settingName(db, 'batch')}, ${id}, true)`;
  return user ? sql`${batch}, pg_catalog.set_config(${settingName(db, 'user_name')}, ${user}, true)` : batch;
}
