import { type SqlTransaction, sql } from '@red/core';
import { probeMart } from '../../views/marts/probe-mart.js';
import { storedMarts } from '../../views/marts/stored-mart.js';

/** Version 1 recorded neither the functions and personal columns that a mart reads, nor `subject: false`. */
export async function classifyStoredMarts(tx: SqlTransaction): Promise<void> {
  for (const mart of await storedMarts(tx)) {
    const probe = await probeMart(tx, { ...mart, materialised: true });
    // Its SQL may name an object that was renamed since. Its view still works, so it is left in place.
    const reads = typeof probe === 'string' ? { ...mart.reads, opaque: ['its SQL'] } : probe.reads;
    // Only a mart that said `subject: false` could name a personal column in its SQL and have no subject.
    const namesPersonal = reads.personal?.some(({ column }) =>
      mart.sql.toLowerCase().includes(column.toLowerCase()),
    );
    const impersonal = !mart.subject && !reads.opaque && namesPersonal;
    const next = { ...mart, reads, ...(impersonal && { impersonal }) };
    await tx.query(
      sql`update ${tx.db.name('adm', 'mart')} set definition = ${JSON.stringify(next)} where name = ${mart.name}`,
    );
  }
}
