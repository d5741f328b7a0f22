import { type Fragment, sql, type Transaction, withLiterals } from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  type ExposedKey,
  eraseHistory,
  type Reach,
  ruleOf,
  type SweepOptions,
  storageOf,
} from '@red/historisation/lifecycle';
import { eraseFromMarts } from '@red/security-views';
import { isErasedName } from '@red/surrogate-keys/erasure';
import type { StoredLink } from '../settings/settings-store.js';
import { eraseLinked } from './erase-linked.js';
import { beyondReach, type Outcome, type QualifiedName } from './receipt.js';
import { renewMartStatistics } from './renew-statistics.js';

/** Brings every place in line with the ledger: history, then linked tables, then the marts that are made of both. */
export async function sweep(
  tx: Transaction,
  reach: Reach,
  links: readonly StoredLink[],
  subjects: readonly ExposedKey[],
  options: SweepOptions,
): Promise<Outcome> {
  const root = reach.tables[0] as StoredTable;
  const swept = await eraseHistory(tx, reach, subjects, options);
  const storage = storageOf(tx);
  const deleted = (await storage.ledger.find(root.name, swept[0]?.keys ?? [])).filter(({ erasure }) => {
    const { action, holdUntil } = ruleOf(erasure, root.name);
    return erasure.table === root.name && action === 'delete' && !holdUntil;
  });
  storage.table(root).disposal.unfuse(deleted.map(({ bsk }) => bsk));
  const tables = Object.fromEntries(swept.map(({ table, counts }) => [table, counts]));
  if (tx.kind === 'memory') return { tables, tracked: {}, marts: {}, relations: [], beyondReach };

  const names = subjects.flatMap(({ names }) => names).filter((name) => !isErasedName(name));
  const linked = await eraseLinked(tx, links, options.everything ? undefined : names);
  const marts = await eraseFromMarts(
    tx,
    swept.flatMap(({ table, keys }) => keys.map((bsk) => ({ table, bsk }))),
  );
  for (const { relation } of marts) await renewMartStatistics(tx, relation);

  const relations: Fragment[] = [
    ...[...swept, linked].flatMap((part) => part.relations),
    ...marts.map(({ relation }) => relation),
  ];
  return {
    tables,
    tracked: linked.tracked,
    marts: Object.fromEntries(marts.map(({ mart, removed, recomputed }) => [mart, { removed, recomputed }])),
    relations: await tx.query<QualifiedName>(sql`
      select nspname as schema, relname as name from pg_class c join pg_namespace n on n.oid = relnamespace
      where c.oid = any(${relations.map(withLiterals)}::regclass[]) order by 1, 2`),
    beyondReach: [
      ...beyondReach,
      ...linked.stale.map(
        (column) => `the planner statistics of ${column}, until its table has rows and is analysed`,
      ),
    ],
  };
}
