import type { Database, Table } from '@red/core';
import { type Reject, type RejectOptions, rejects } from '@red/historisation';

const pageSize = 2000;

/** One page is held at a time. */
export async function* allRejects(
  db: Database,
  table: Table,
  options: Omit<RejectOptions, 'limit' | 'after'>,
): AsyncGenerator<Reject> {
  for (let after: Reject | undefined; ; ) {
    const page: Reject[] = await rejects(db, table, { ...options, limit: pageSize, after });
    yield* page;
    if (page.length < pageSize) return;
    after = page.at(-1);
  }
}
