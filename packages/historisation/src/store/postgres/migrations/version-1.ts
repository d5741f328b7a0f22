import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { createAwaitWorkers, ensureLayer, raw, withLiterals } from '@red/core/internal';
import { forever } from '../../../model/records/privacy-records.js';
import { openStamp } from '../../../views/sql/relations.js';

// This version is released. The SQL that it sends must never change.

export async function createVersion1(tx: SqlTransaction): Promise<void> {
  for (const layer of ['tsa', 'psa', 'psb'] as const) await ensureLayer(tx, layer);
  await createPrivacyTables(tx);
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

function createPrivacyTables(tx: SqlTransaction): Promise<void> {
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  const days = (column: string): Fragment =>
    sql`coalesce(max(own.${raw(column)}),
                 max(coalesce(shared.${raw(column)}, ${raw(String(forever))})))`;
  const analyse = sql`
    begin
      if not exists (select from pg_class c join pg_namespace n on n.oid = c.relnamespace
                     where c.oid = relation and n.nspname = ${tx.db.schema('psa')}) then
        raise 'The table % is not one of history.', relation using errcode = 'insufficient_privilege';
      end if;
      execute concat('analyze ', relation,
                     ' (' || (select string_agg(quote_ident(name), ', ') from unnest(columns) as name) || ')');
    end`;
  return tx.script(sql`
    -- Postgres lets only a table's owner renew its statistics, and a loader's run may erase rows that they quote.
    create function ${adm('renew_statistics')}(relation regclass, columns name[]) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp as ${withLiterals(analyse)};

    create table ${adm('erasure')} (
      id uuid primary key,
      table_name text not null,
      erased_at timestamptz(3) not null,
      rules jsonb not null
    );

    create table ${adm('erased_key')} (
      table_name text not null,
      bsk bigint not null,
      erasure uuid not null references ${adm('erasure')},
      subject_table text not null,
      subject_bsk bigint not null,
      pseudonym text,
      tenure json,
      primary key (table_name, bsk, subject_table, subject_bsk)
    );
    create index on ${adm('erased_key')} (subject_bsk);
    alter table ${adm('erased_key')} alter pseudonym set statistics 0;

    create table ${adm('erasure_rule')} (table_name text primary key, rule jsonb not null);

    create table ${adm('restricted_subject')} (
      table_name text not null,
      bsk bigint not null,
      primary key (table_name, bsk)
    );

    -- What the secured views leave out. A key is followed where a subject is the only reason for that.
    create table ${adm('restricted_key')} (
      table_name text not null,
      bsk bigint not null,
      followed boolean not null default false,
      primary key (table_name, bsk)
    );

    create table ${adm('table_policy')} (
      table_name text primary key,
      has_erased boolean not null default false,
      has_restricted boolean not null default false,
      horizon jsonb,
      held_keys int8multirange not null default '{}'
    );

    create table ${adm('retention_rule')} (
      scope text not null check (scope in ('dataset', 'table', 'run log')),
      name text not null,
      live_days integer,
      history_days integer,
      hold_until date,
      primary key (scope, name)
    );

    -- The SQL twin of retentionOf in @red/gdpr.
    create view ${adm('table_retention')} as
    select table_name, ${days('live_days')} as live_days, ${days('history_days')} as history_days,
           greatest(max(own.hold_until), max(shared.hold_until)) as hold_until
    from (select table_name from ${adm('dataset_table')}
          union select name from ${adm('retention_rule')} where scope = 'table') as named
    left join ${adm('dataset_table')} as member using (table_name)
    left join ${adm('retention_rule')} as shared on (shared.scope, shared.name) = ('dataset', member.dataset)
    left join ${adm('retention_rule')} as own on (own.scope, own.name) = ('table', table_name)
    group by table_name`);
}
