import type { SqlTransaction } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { securedName } from '../model/table/secured-table.js';
import { createFunctions } from './ddl/query-functions.js';
import { createView, type View } from './ddl/view.js';
import { martViews } from './marts/install-mart.js';
import { storedMarts } from './marts/stored-mart.js';
import { indexedFilters } from './secured/secured-relations.js';
import type { SecuredView } from './secured/secured-view.js';
import { securedAmong, securedViews } from './secured-tables/secured-views.js';
import { storedDefinitions } from './sql/stored-definitions.js';

/** The statements that create the secured views of tables and the views of marts, and their own functions, as one script. */
export async function printSecuredViews(tx: SqlTransaction): Promise<string> {
  const tables = await storedDefinitions(tx);
  const indexedIn = await indexedFilters(tx);
  const views: (View & Partial<SecuredView>)[] = [
    ...(await securedAmong(tx, tables)).flatMap((table) =>
      securedViews(tx.db, table, tables, indexedIn(securedName(table.name))),
    ),
    ...(await storedMarts(tx)).flatMap((mart) => martViews(tx.db, mart, indexedIn(`apv.${mart.name}`))),
  ];
  const statements = views.flatMap((view) => [
    ...(view.function ? [view.function.create] : []),
    createView(view),
    ...createFunctions(tx.db, view),
  ]);
  return statements.map((statement) => `${withLiterals(statement).trim()};\n`).join('\n');
}
