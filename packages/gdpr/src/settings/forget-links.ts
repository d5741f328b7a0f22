import { type SqlTransaction, sql } from '@red/core';

/** Removes the links of all tracked tables. It is for the copy of a warehouse, which does not have those tables. */
export function forgetLinks(tx: SqlTransaction): Promise<void> {
  return tx.script(sql`delete from ${tx.db.name('adm', 'subject_link')}`);
}
