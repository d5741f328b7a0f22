import { type SqlTransaction, sql } from '@red/core';

/** Indexes for finding a landed file by name, checksum and parameters. They hold hashes, so any length of text fits. */
export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  const [group, run] = [tx.db.name('adm', 'run_group'), tx.db.name('adm', 'run')];
  await tx.script(sql`
    create index on ${group} using hash (file_name);
    create index on ${run} using hash (checksum);
    create index on ${run} using gin (parameters jsonb_path_ops) with (fastupdate = off)`);
}
