import { type SqlTransaction, sql } from '@red/core';
import { widenSamplingFunction } from './sampling-function.js';
import { upgradeSecurity } from './upgrade-security.js';

/** Runs of version 1 have no arrival, and so keep ranking by their commit. */
async function addArrivals(tx: SqlTransaction): Promise<void> {
  const tables = await tx.query(
    sql`select distinct table_name from ${tx.db.name('adm', 'table_definition')}`,
  );
  for (const { table_name } of tables)
    await tx.script(sql`alter table ${tx.db.name('psa', `${table_name}_ctl`)} add arrival text collate "C"`);
}

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await upgradeSecurity(tx);
  await addArrivals(tx);
  await widenSamplingFunction(tx);
}
