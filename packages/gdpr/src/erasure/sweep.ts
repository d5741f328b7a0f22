import { type SqlTransaction, sql, type Transaction } from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  type ErasureScope,
  type ErasureTargets,
  eraseDerived,
  eraseHistory,
  eraseLinked,
  hasPurgedStatistics,
  hideRestricted,
  identifiersOfKeys,
  isSubject,
  keysSwept,
  linksTo,
  namesOf,
  ruleOf,
  storageOf,
} from '@red/historisation/internal';
import { isErasedName } from '@red/surrogate-keys/internal';
import { eraseUsers } from './erase-users.js';
import { beyondReach, type Outcome, rewriteStep } from './receipt.js';
import { unconnectedTables } from './unconnected.js';

type Finished = Omit<Outcome, 'domains' | 'unconnected' | 'beyondReach'>;

/**
 * Brings every place in line with the ledger: history, then linked tables, then the marts that are made of both, then text.
 * Without `subjects`, linked tables are searched for all who were ever erased.
 */
export async function sweep(tx: Transaction, scope: ErasureScope, options: ErasureTargets): Promise<Outcome> {
  const root = scope.tables[0] as StoredTable;
  const erasedTables = await eraseHistory(tx, scope, options);
  const storage = storageOf(tx);
  const { fusions, control } = storage.table(root);
  const erased = (await storage.ledger.find(root.name, erasedTables[0]?.keys ?? [])).filter(
    (entry) => isSubject(entry) && !ruleOf(entry.erasure, root.name).holdUntil,
  );
  fusions.remove({
    keys: erased
      .filter(({ erasure }) => ruleOf(erasure, root.name).action === 'delete')
      .map(({ bsk }) => bsk),
  });
  const tables = Object.fromEntries(erasedTables.map(({ table, counts }) => [table, counts]));
  const domains = Object.fromEntries(erasedTables.map((each) => [each.table, each.domains]));
  const unconnected = await unconnectedTables(tx, scope);
  const identifiers = [
    ...identifiersOfKeys(root, options.subjects?.flatMap(({ names }) => names) ?? []),
    ...erasedTables.flatMap((each) => each.identifiers),
  ];
  const changed = erasedTables.flatMap((each) => (each.changed ? each.table : []));
  const rows = { tables: scope.tables, changed, identifiers, subjects: erased };

  function keysOf(table: string): readonly string[] | undefined {
    if (options.everything || !options.subjects) return undefined;
    if (table === root.name)
      return options.subjects.flatMap(({ names }) => names).filter((name) => !isErasedName(name));
    return keysSwept(erasedTables, table);
  }

  async function finishInMemory(): Promise<Finished> {
    const { text } = await eraseDerived(tx, rows);
    return {
      tables: withRejects(tables, text.rejects),
      tracked: {},
      marts: {},
      relations: [],
      nextSteps: [],
    };
  }

  async function finishInPostgres(tx: SqlTransaction): Promise<Finished> {
    const links = await linksTo(tx, scope.tables);
    const linked = await eraseLinked(tx, links, keysOf);
    const linkedTables = links.map(({ table }) => table);
    const { marts, text } = await eraseDerived(
      tx,
      {
        ...rows,
        changed: changed.concat(linked.changed),
        identifiers: identifiers.concat(linked.identifiers),
      },
      (redactor) => eraseUsers(tx, redactor, linkedTables),
    );
    const statistics = (await hasPurgedStatistics(tx)) ? [sql`pg_catalog.pg_statistic`] : [];
    // The rows of CTL are searched for every table, but only those of the subjects' tables are likely to have named them.
    const logs = (await namesOf(tx, text.searched)).filter(({ schema }) => schema === tx.db.schema('adm'));
    return {
      tables: withRejects(tables, text.rejects),
      tracked: linked.tracked,
      marts: Object.fromEntries(
        marts.map(({ mart, removed, recomputed }) => [mart, { removed, recomputed }]),
      ),
      relations: await namesOf(tx, [
        ...[...erasedTables, linked, text].flatMap((part) => part.relations),
        ...logs.map(({ name }) => tx.db.name('adm', name)),
        ...statistics,
        ...marts.map(({ relation }) => relation),
      ]),
      nextSteps: [
        ...linked.stale.map(
          (column) =>
            `Run ANALYZE on the table of ${column} once it has rows, to replace its planner statistics.`,
        ),
        rewriteStep,
      ],
    };
  }

  const finished = await (tx.kind === 'memory' ? finishInMemory() : finishInPostgres(tx));
  // An anonymised row is nobody's, and nothing could show it again later.
  if ((await control.state()).restricted) await hideRestricted(tx);
  return { ...finished, domains, unconnected, beyondReach };
}

function withRejects(tables: Outcome['tables'], removed: ReadonlyMap<string, number>): Outcome['tables'] {
  return Object.fromEntries(
    Object.entries(tables).map(([name, counts]) => [
      name,
      { ...counts, rejects: counts.rejects + (removed.get(name) ?? 0) },
    ]),
  );
}
