import { type Database, migrate, type Transaction, type ValueType, within } from '@red/core';
import { checkDatabase, codecs, invalidOptions, isJoined, setLocal } from '@red/core/internal';
import {
  actingSetting,
  canFilterOn,
  checkReader,
  type Reader,
  readerJson,
} from '@red/historisation/internal';
import { securityFormat } from '../format/security-format.js';

const filterTypes = (Object.keys(codecs) as ValueType[]).filter(canFilterOn);

/**
 * Until the transaction ends, `psv.*` and `apv.*` show what this reader may see. `tx` is a handle from `within`, or one
 * of RED's transactions. Only the warehouse's owner and its applications may call it.
 *
 * @example await actAs(within(db, client), { roles: ['member'], attributes: { tenant: 'T7' } });
 */
export async function actAs(tx: Database | Transaction, reader: Reader): Promise<void> {
  const db = Object(tx) === tx && 'db' in tx ? within(tx.db, tx) : (tx as Database);
  checkDatabase(db);
  if (!isJoined(db))
    throw invalidOptions('actAs() needs a transaction. Pass it the handle from within(db, client)');
  const json = readerJson(checkReader(reader), filterTypes);
  if (db.kind === 'memory') return;
  await migrate(db, securityFormat);
  await setLocal(db, actingSetting(db, json));
}
