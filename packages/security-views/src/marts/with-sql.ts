import { type Database, migrate, RedError, type SqlDatabase } from '@red/core';
import { refreshKind, refreshReversal } from '@red/historisation/internal';
import { defineReversal } from '@red/registry';
import { securityFormat } from '../format/security-format.js';

/** Prepares a handle for work that only a database can do. */
export async function withSql(db: Database, work: string): Promise<SqlDatabase> {
  if (db.kind === 'memory') {
    throw new RedError(
      'NEEDS_DATABASE',
      `${work} needs SQL, which inMemory() does not have. Nothing was changed. Use openEmbedded() or connect().`,
    );
  }
  await migrate(db, securityFormat);
  defineReversal(db, refreshKind, refreshReversal);
  return db;
}
