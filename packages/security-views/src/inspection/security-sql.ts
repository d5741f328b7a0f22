import type { Database } from '@red/core';
import { printSecuredViews } from '@red/historisation/internal';
import { withSql } from '../marts/with-sql.js';

/** The statements that define the views of PSV, APB and APV. They name no role and no granted value. */
export async function securitySql(database: Database): Promise<string> {
  const db = await withSql(database, 'Printing views');
  return db.transaction(printSecuredViews, { snapshot: true });
}
