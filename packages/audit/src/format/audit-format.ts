import { type Format, type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { ensureLayer, raw } from '@red/core/internal';
import { runsFormat } from '@red/registry';
import { makePrivate } from '../storage/make-private.js';
import { adm, stepStride } from '../storage/names.js';
import { upgradeToVersion2 } from './audit-version-2.js';
import { batchFunctions } from './batch-functions.js';
import { captureStatementFunction } from './capture-statement.js';
import { columnFunctions } from './column-functions.js';

async function install(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  await ensureLayer(tx, 'history');
  await tx.script(sql`
    create table ${adm(db, 'tracked_table')} (
      id integer generated always as identity primary key,
      -- A regclass follows a rename, and survives a dump.
      relation regclass not null unique,
      has_fields boolean not null default false,
      has_history boolean not null default false,
      -- Its table in the history schema, which stays when tracking ends.
      history_name text unique,
      -- What columns_of() said when the triggers were written.
      shape jsonb,
      -- Entries below this step were written under another primary key.
      first_step bigint not null default 0,
      -- Retention has removed the entries from before this.
      expired_before timestamptz,
      periods tstzmultirange not null default '{}'
    );

    create table ${adm(db, 'tracked_column')} (
      tracked integer not null references ${adm(db, 'tracked_table')} on delete cascade,
      history_name text not null,
      history_type text not null,
      name text not null,
      type text not null,
      place text not null,
      key_position integer,
      dropped boolean not null,
      added_step bigint not null,
      retyped_step bigint not null,
      primary key (tracked, history_name)
    );

    -- A row for each statement, so that the writers of one batch never wait for each other.
    create table ${adm(db, 'batch_write')} (
      batch integer not null references ${adm(db, 'run_group')} on delete cascade,
      tracked integer not null,
      inserted bigint not null,
      updated bigint not null,
      deleted bigint not null
    );
    create index on ${adm(db, 'batch_write')} (batch);

    create table ${adm(db, 'closed_extract')} (
      batch integer not null references ${adm(db, 'run_group')} on delete cascade,
      tracked integer not null,
      primary key (batch, tracked)
    );

    create sequence ${adm(db, 'history_step')} increment ${raw(`${stepStride} start ${stepStride}`)}`);

  const functions = { ...columnFunctions(db), ...captureStatementFunction(db), ...batchFunctions(db) };
  for (const [name, definition] of Object.entries(functions))
    tx.script(sql`create function ${adm(db, name)} ${definition}`);

  const tables = ['tracked_table', 'tracked_column', 'batch_write', 'closed_extract'];
  const named = (name: string): Fragment => adm(db, name);
  await makePrivate(tx, 'table', tables.map(named));
  await makePrivate(tx, 'sequence', [named('history_step')]);
  await makePrivate(tx, 'function', Object.keys(functions).map(named));
}

/**
 * Points the records of dropped tables at an OID that names nothing. A dump holds a dropped table's bare OID, which
 * after a restore may belong to another object. A table counts as dropped if its OID is missing, or if the OID came
 * through a dump and now names a different table.
 */
async function releaseDropped(db: SqlDatabase): Promise<boolean> {
  const tracked = adm(db, 'tracked_table');
  const dropped = sql`
    select t.id from ${tracked} t, split_part(t.shape -> 0 ->> 'place', '.', 1) seen_as
    where t.relation::oid::bigint < 4294967295 - 1000000
      and has_table_privilege(t.tableoid, 'update') and current_setting('transaction_read_only') = 'off'
      and (not exists (select from pg_class where oid = t.relation)
           or (starts_with(seen_as, t.relation::oid || '-')
               and seen_as <> t.relation::oid || '-' || ${adm(db, 'origin')}()
               and not exists (select from pg_trigger join pg_proc p on p.oid = tgfoid
                               where tgrelid = t.relation and proname = 'capture_' || t.id)
               and not (not t.has_fields and not t.has_history
                        and (select jsonb_agg(attname) from pg_attribute where attrelid = t.relation)
                            @> jsonb_path_query_array(t.shape, '$[*].name'))))`;
  if ((await db.query(dropped)).length === 0) return false;
  await db.query(sql`update ${tracked} set relation = (4294967295 - id)::oid where id in (${dropped})`);
  return true;
}

export const auditFormat: Format = {
  component: 'audit',
  requires: [runsFormat],
  migrations: [install, upgradeToVersion2],
  onFirstUse: releaseDropped,
};
