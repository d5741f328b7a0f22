import type { Database } from '@red/core';
import { withLiterals } from '@red/core/internal';
import {
  createView,
  martViews,
  securedName,
  securedRelations,
  securedViews,
  storageOf,
  storedMarts,
} from '@red/historisation/internal';
import { withSql } from '../marts/with-sql.js';

/** The statements that define the views of PSV, APB and APV. They name no role and no granted value. */
export async function securitySql(database: Database): Promise<string> {
  const db = await withSql(database, 'Printing views');
  const views = await db.transaction(
    async (tx) => {
      const tables = await storageOf(tx).catalog.definitions();
      const secured = await securedRelations(tx);
      return [
        ...tables.flatMap((table) =>
          secured.has(securedName(table.name)) ? securedViews(db, table, tables) : [],
        ),
        ...(await storedMarts(tx)).flatMap((mart) => martViews(db, mart)),
      ];
    },
    { snapshot: true },
  );
  return views.map((view) => `${withLiterals(createView(view))};\n`).join('\n');
}
