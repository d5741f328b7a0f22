import { type Database, identifier, sql } from '@red/core';
import { checkInput, raw } from '@red/core/internal';
import { z } from 'zod';
import { grantHistoryToReaders, historyPrivileges } from './access/history-privileges.js';
import { refuseWideRole } from './access/refuse-wide-role.js';
import { openAudit } from './open-audit.js';
import { adm } from './storage/names.js';
import { readTracked, type Tracked } from './storage/tracked-table.js';

/**
 * Lets a database role read the history of each tracked table that it may select from, also of those that are tracked
 * later. The role can change none of it.
 */
export async function allowHistory(db: Database, role: string): Promise<void> {
  const grantee = identifier(checkInput(z.string(), role, 'The role'));
  await (await openAudit(db)).transaction(async (tx) => {
    await tx.lock('migrations', { waitOnly: true });
    await refuseWideRole(tx, role);
    const grants = await tx.query<{ privilege: string }>(sql`
      select format('%s on %s %s', privilege, kind, object) as privilege from (${historyPrivileges(tx.db, role, 'grant')}) as needed`);
    for (const { privilege } of grants) tx.script(sql`grant ${raw(privilege)} to ${grantee}`);
    // A table that is no longer tracked has no trigger by which the query above would find it.
    const paused = await tx.query<{ oid: string }>(sql`
      select relation::oid as oid from ${adm(tx.db, 'tracked_table')} where not has_history and history_name is not null`);
    for (const { oid } of paused) await grantHistoryToReaders(tx, (await readTracked(tx, oid)) as Tracked);
  });
}
