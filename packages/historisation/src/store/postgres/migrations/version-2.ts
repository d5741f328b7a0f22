import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { asSeparateStatements, grantToWriters, join, withLiterals } from '@red/core/internal';
import { upgradeSecurity } from '../../security/upgrade-security.js';
import { createPageSecret } from '../page-secret.js';
import { idOf } from '../statistics/statistics-sql.js';
import { createIndexFunction } from '../table-indexes.js';
import { putStagingBehindView } from './staging-view.js';

/** Runs of version 1 have no arrival, and so keep ranking by their commit. */
function addArrivals(tx: SqlTransaction, table: string): Promise<void> {
  return tx.script(sql`alter table ${tx.db.name('psa', `${table}_ctl`)} add arrival text collate "C"`);
}

/** Edits bring partial statements, and two edits of different keys may have the same stamp. */
async function allowEdits(tx: SqlTransaction, table: string): Promise<void> {
  const [control, statements] = [tx.db.name('psa', `${table}_ctl`), tx.db.name('psa', `${table}_st`)];
  const nameOf = async (relation: Fragment, start: string): Promise<Fragment> => {
    const [found] = await tx.query<{ name: string }>(sql`
      select conname as name from pg_constraint
      where conrelid = ${idOf(relation)} and starts_with(pg_get_constraintdef(oid), ${start})`);
    return identifier(found?.name as string);
  };
  const [kinds, modes, stamps] = await Promise.all([
    nameOf(statements, 'CHECK ((stated_kind = ANY'),
    nameOf(control, 'CHECK ((mode = ANY'),
    nameOf(control, 'UNIQUE (tdate)'),
  ]);
  await tx.script(
    asSeparateStatements([
      sql`alter table ${statements} drop constraint ${kinds}`,
      sql`alter table ${statements} add constraint ${kinds}
          check (stated_kind in ('row', 'absent', 'silent') or stated_kind like 'row %')`,
      sql`alter table ${control} drop constraint ${stamps}, drop constraint ${modes},
          add constraint ${modes} check (mode in ('full', 'delta', 'correction', 'edit', 'reversal', 'fusion'))`,
      sql`create index on ${control} (tdate)`,
      sql`create unique index on ${control} ((tdate at time zone 'UTC')) where mode <> 'edit'`,
      sql`create index on ${control} (bdomain) where arrival is not null`,
      sql`create index on ${control} (bdomain, tdate) where mode = 'reversal'`,
      sql`create index on ${control} (tdate) where mode = 'edit'`,
      sql`create index on ${control} (author, tdate) where mode = 'edit' and author is not null`,
    ]),
  );
}

/**
 * Version 1 kept the zone of an applied calendar only with the jobs, where UTC can also mean no calendar. The stored
 * definitions are updated in place, so that they keep their versions and digests.
 */
async function adoptCalendarZone(tx: SqlTransaction): Promise<void> {
  const jobs = tx.db.name('adm', 'job');
  if ((await tx.query(sql`select where to_regclass(${withLiterals(jobs)}) is not null`)).length === 0) return;
  await tx.query(sql`
    update ${tx.db.name('adm', 'table_definition')}
    set definition = definition || jsonb_build_object('calendarZone', zone)
    from (select max(time_zone) as zone from ${jobs}) calendar
    where definition ->> 'businessTime' = 'date' and zone not in ('UTC', definition ->> 'timeZone')`);
}

/** A loader's run may remove values that the statistics of marts and of the logs hold, as well as those of history. */
function widenSamplingFunction(tx: SqlTransaction): Promise<void> {
  const schemas = (['psa', 'apb', 'adm'] as const).map(tx.db.schema);
  const analyse = sql`
    begin
      if not exists (select from pg_class c join pg_namespace n on n.oid = c.relnamespace
                     where c.oid = relation and n.nspname in (${join(schemas)})) then
        raise 'The table % is not one of the warehouse.', relation using errcode = 'insufficient_privilege';
      end if;
      execute concat('analyze ', relation,
                     ' (' || (select string_agg(quote_ident(name), ', ') from unnest(columns) as name) || ')');
    end`;
  return tx.script(sql`
    create or replace function ${tx.db.name('adm', 'renew_statistics')}(relation regclass, columns name[]) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp as ${withLiterals(analyse)}`);
}

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await adoptCalendarZone(tx);
  await upgradeSecurity(tx);
  const tables = await tx.query<{ name: string }>(sql`
    select distinct table_name as name from ${tx.db.name('adm', 'table_definition')}`);
  for (const { name } of tables) {
    await addArrivals(tx, name);
    await putStagingBehindView(tx, name);
    await allowEdits(tx, name);
  }
  await widenSamplingFunction(tx);
  await createIndexFunction(tx);
  await tx.script(sql`
    alter table ${tx.db.name('adm', 'table_policy')} add rewritten_at timestamptz;
    create sequence ${tx.db.name('adm', 'last_token')};
    ${createPageSecret(tx.db)};

    -- An edit locks its key by writing this row. Only open transactions need it, so it needs no log.
    create unlogged table ${tx.db.name('adm', 'key_lock')} (
      table_name text collate "C" not null,
      bsk bigint not null,
      primary key (table_name, bsk)
    );
    ${grantToWriters(tx.db.name('adm', 'run'), sql`select, insert, update on ${tx.db.name('adm', 'key_lock')}`)}`);
}
