import { type SqlTransaction, sql } from '@red/core';
import { securedName } from '../../model/table/secured-table.js';
import { installSecuredMart } from '../../views/marts/install-mart.js';
import { storedMarts } from '../../views/marts/stored-mart.js';
import { securedRelations, securityIsInstalled } from '../../views/secured/secured-relations.js';
import { installSecuredFunctions } from '../../views/secured/secured-view.js';
import { installSecuredViews } from '../../views/tables/secured-views.js';
import { postgresCatalog } from './postgres-catalog.js';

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
