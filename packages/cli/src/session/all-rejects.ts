import { type Database, type RemedyWording, reword, type Table } from '@red/core';
import { type Reject, type RejectOptions, rejects } from '@red/historisation';

const pageSize = 2000;

/** A table's rejects, read page by page, with their reasons in the command's wording. */
export async function* allRejects(
  db: Database,
  table: Table,
  options: Omit<RejectOptions, 'limit' | 'after'>,
  wording: RemedyWording,
): AsyncGenerator<Reject> {
  for (let after: Reject | undefined; ; ) {
    const page: Reject[] = await rejects(db, table, { ...options, limit: pageSize, after });
    for (const reject of page)
      yield {
        ...reject,
        reason: reword({ message: reject.reason, remedies: reject.remedies ?? [] }, wording),
      };
    if (page.length < pageSize) return;
    after = page.at(-1);
  }
}
