import { type Fragment, sql } from '@red/core';
import { throwIfCancelled, withLiterals } from '@red/core/internal';
import type { DescribedTable } from '../catalogue/described-source.js';
import { readCatalogue } from '../catalogue/read-catalogue.js';
import { openSession, settingsOf } from './open-session.js';
import type { PostgresTarget } from './postgres-target.js';

/** The catalogue's entry for a table or a view. */
export async function describeRelation(
  target: PostgresTarget,
  relation: Fragment,
  signal: AbortSignal | undefined,
): Promise<DescribedTable | undefined> {
  throwIfCancelled(signal);
  const session = await openSession(target, settingsOf(true), { signal });
  try {
    const [table] = await readCatalogue(session, sql`c.oid = to_regclass(${withLiterals(relation)})`);
    if (!table) return undefined;
    const foreignKeys = table.foreignKeys.map((each) => ({
      ...each,
      isToItself: each.parentOid === table.oid,
    }));
    return { ...table, foreignKeys };
  } finally {
    await session.end();
  }
}
