import { type Format, type SqlTransaction, sql } from '@red/core';
import { createAwaitWorkers, ensureLayer, withLiterals } from '@red/core/internal';
import { runsFormat } from '@red/registry';
import { keysFormat } from '@red/surrogate-keys';
import { installViews } from '../../views/ddl/install-views.js';
import { rebuildSecuredViews } from '../../views/rebuild-secured-views.js';
import { openStamp } from '../../views/sql/relations.js';
import { tableViews } from '../../views/table-views/table-views.js';
import { upgradeToVersion2 } from './history-version-2.js';
import { createLifecycleTables } from './lifecycle-format.js';
import { postgresCatalog } from './postgres-catalog.js';
import { continueFromLastRun } from './postgres-clock.js';

async function createCatalog(tx: SqlTransaction): Promise<void> {
  for (const layer of ['tsa', 'psa', 'psb'] as const) await ensureLayer(tx, layer);
  await createLifecycleTables(tx);
  await createAwaitWorkers(tx);
  const fusion = tx.db.name('adm', 'fusion');
  await tx.script(sql`
    create table ${tx.db.name('adm', 'table_definition')} (
      table_name text not null,
      version integer not null,
      definition jsonb not null,
      defined_at timestamptz not null default now(),
      primary key (table_name, version)
    );

    create table ${fusion} (
      table_name text not null,
      bsk bigint not null,
      into_bsk bigint not null,
      tdate_from timestamptz not null,
      tdate_to timestamptz not null default ${openStamp},
      opened_run integer not null,
      closed_run integer,
      primary key (table_name, bsk, tdate_to)
    );

    create view ${tx.db.name('adm', 'fused_key')} as
    with recursive standing as (select table_name, bsk, into_bsk from ${fusion} where closed_run is null),
    chain as (
      select table_name, bsk, into_bsk from standing
      union
      select table_name, chain.bsk, standing.into_bsk
      from chain join standing using (table_name) where standing.bsk = chain.into_bsk
    )
    select table_name, bsk, into_bsk as entity_bsk from chain
    where not exists (select from standing where (table_name, bsk) = (chain.table_name, chain.into_bsk));

    -- Citus refuses a recursive query that it can see.
    create function ${tx.db.name('adm', 'fused_keys')}() returns table (table_name text, bsk bigint, entity_bsk bigint)
    language plpgsql stable as ${withLiterals(sql`begin return query table ${tx.db.name('adm', 'fused_key')}; end`)}`);
}

async function rebuildViews(tx: SqlTransaction): Promise<void> {
  const tables = await postgresCatalog(tx).definitions();
  for (const table of tables) await installViews(tx, tableViews(tx.db, table, tables));
  await rebuildSecuredViews(tx);
}

export const historyFormat: Format = {
  component: 'historisation',
  requires: [keysFormat, runsFormat],
  migrations: [createCatalog, upgradeToVersion2],
  onFirstUse: continueFromLastRun,
  rebuild: rebuildViews,
};
