import {
  installSecuredFunctions,
  installSecuredMart,
  type SqlTransaction,
  securedRelations,
  securityIsInstalled,
  sql,
  storedMarts,
} from '@red/core';
import { securedName } from '../../definition/secured-table.js';
import { postgresCatalog } from './postgres-catalog.js';
import { installSecuredViews } from './secured-views.js';

/** Makes all secured views again from the stored definitions, with their functions and queries. Their grants stay. */
export async function rebuildSecuredViews(tx: SqlTransaction): Promise<void> {
  if (!(await securityIsInstalled(tx))) return;
  await installSecuredFunctions(tx);
  tx.query(sql`delete from ${tx.db.name('adm', 'secured_query')}`);
  const [tables, secured] = [await postgresCatalog(tx).definitions(), await securedRelations(tx)];
  await installSecuredViews(
    tx,
    tables.filter(({ name }) => secured.has(securedName(name))),
    tables,
  );
  for (const mart of await storedMarts(tx)) await installSecuredMart(tx, mart);
}
