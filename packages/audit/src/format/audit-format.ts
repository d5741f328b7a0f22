import { type Format, type Fragment, type SqlTransaction, sql } from '@red/core';
import { ensureLayer, raw } from '@red/core/internal';
import { runsFormat } from '@red/registry';
import { makePrivate } from '../storage/make-private.js';
import { adm, stepStride } from '../storage/names.js';
import { upgradeToVersion2 } from './audit-version-2.js';
import { batchFunctions } from './batch-functions.js';
import { captureStatementFunction } from './capture-statement.js';
import { columnFunctions } from './column-functions.js';
import { releaseDropped } from './release-dropped.js';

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

export const auditFormat: Format = {
  component: 'audit',
  requires: [runsFormat],
  migrations: [install, upgradeToVersion2],
  onFirstUse: releaseDropped,
};
