import type { SqlTransaction } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { createView } from './ddl/view.js';
import { martViews } from './marts/install-mart.js';
import { storedMarts } from './marts/stored-mart.js';
import { securedAmong, securedViews } from './secured-tables/secured-views.js';
import { storedDefinitions } from './sql/stored-definitions.js';

/** The statements that create the secured views of tables and the views of marts, as one script. */
export async function printSecuredViews(tx: SqlTransaction): Promise<string> {
  const tables = await storedDefinitions(tx);
  const views = [
    ...(await securedAmong(tx, tables)).flatMap((table) => securedViews(tx.db, table, tables)),
    ...(await storedMarts(tx)).flatMap((mart) => martViews(tx.db, mart)),
  ];
  return views.map((view) => `${withLiterals(createView(view))};\n`).join('\n');
}
