import { type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { upgradeSecurity } from '../security/upgrade-security.js';
import { widenSamplingFunction } from './sampling-function.js';

/** Runs of version 1 have no arrival, and so keep ranking by their commit. */
async function addArrivals(tx: SqlTransaction): Promise<void> {
  const tables = await tx.query(
    sql`select distinct table_name from ${tx.db.name('adm', 'table_definition')}`,
  );
  for (const { table_name } of tables)
    await tx.script(sql`alter table ${tx.db.name('psa', `${table_name}_ctl`)} add arrival text collate "C"`);
}

/**
 * Version 1 kept the zone of an applied calendar only with the jobs, and there UTC also stands for no calendar. The
 * definitions get it in place, so that they keep their versions and digests.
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

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await adoptCalendarZone(tx);
  await upgradeSecurity(tx);
  await addArrivals(tx);
  await widenSamplingFunction(tx);
  await tx.script(sql`create sequence ${tx.db.name('adm', 'last_token')}`);
}
