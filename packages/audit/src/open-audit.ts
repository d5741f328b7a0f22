import { type Database, migrate, RedError, type SqlDatabase, type SqlTransaction } from '@red/core';
import { defineReversal } from '@red/registry';
import { auditFormat } from './format/audit-format.js';
import { batchKind } from './storage/names.js';
import { reverseBatch } from './undo/reverse-batch.js';

/**
 * Installs the package's objects, and registers the undo of batches with `reverseRun`. Every public call starts here.
 */
export async function openAudit(db: Database): Promise<SqlDatabase> {
  if (db.kind === 'memory') {
    throw new RedError(
      'NEEDS_DATABASE',
      'Tracked tables and batches work through triggers, so they need a database, which inMemory() is not. ' +
        'Nothing was changed. Use connect() or openEmbedded().',
    );
  }
  await migrate(db, auditFormat);
  defineReversal(db, batchKind, {
    undoesFailed: true,
    reverse: (tx, step) => reverseBatch(tx as SqlTransaction, step),
  });
  return db;
}
