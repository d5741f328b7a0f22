import { type SqlDatabase, sql } from '@red/core';
import { erase } from '@red/gdpr';

/** Erases the people who have deleted their accounts. The service's own role cannot, so `db` is the owner's. */
export async function eraseDeletedAccounts(db: SqlDatabase): Promise<void> {
  // A request goes with its account, by its foreign key.
  for (const { id } of await db.query<{ id: string }>(sql`select account as id from public.erasure_request`))
    await erase(db, 'public.account', { id });
}
