import { type SqlTransaction, sql } from '@red/core';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await tx.script(sql`alter table ${tx.db.name('adm', 'job')} add done_dates json, add last_remedies json`);
}
