import type { Database } from '@red/core';
import { withLiterals } from '@red/core/internal';
import {
  createView,
  martViews,
  securedAmong,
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
      return [
        ...(await securedAmong(tx, tables)).flatMap((table) => securedViews(db, table, tables)),
        ...(await storedMarts(tx)).flatMap((mart) => martViews(db, mart)),
      ];
    },
    { snapshot: true },
  );
  return views.map((view) => `${withLiterals(createView(view))};\n`).join('\n');
}
