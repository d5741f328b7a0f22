import { type SqlTransaction, sql } from '@red/core';
import { installSecuredMart } from './marts/install-mart.js';
import { storedMarts } from './marts/stored-mart.js';
import { securityIsInstalled } from './secured/secured-relations.js';
import { installSecuredFunctions } from './secured/secured-view.js';
import { installSecuredViews, securedAmong } from './secured-tables/secured-views.js';
import { storedDefinitions } from './sql/stored-definitions.js';

/** Creates all secured views again from the stored definitions, with their functions and queries. Grants stay. */
export async function rebuildSecuredViews(tx: SqlTransaction): Promise<void> {
  if (!(await securityIsInstalled(tx))) return;
  await installSecuredFunctions(tx);
  tx.query(sql`delete from ${tx.db.name('adm', 'secured_query')}`);
  const tables = await storedDefinitions(tx);
  await installSecuredViews(tx, await securedAmong(tx, tables), tables);
  for (const mart of await storedMarts(tx)) await installSecuredMart(tx, mart);
}
