import { createHash } from 'node:crypto';
import type { SqlDatabase } from '../database/database.js';

/** The advisory lock behind `tx.lock(name)`. */
export function lockKey(db: SqlDatabase, name: string): bigint {
  return createHash('sha256')
    .update(`red\0${db.schema('adm')}\0${name}`)
    .digest()
    .readBigInt64BE();
}
