import { type Fragment, type SqlTransaction, sql, type Transaction } from '@red/core';
import { compareText } from '@red/core/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { isSubject, ruleOf } from '../../model/privacy/ledger-entries.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { hasPurgedStatistics } from '../../store/postgres/purge-statistics.js';
import { storageOf } from '../../store/storage-of.js';
import { namesOf, type QualifiedName } from '../../views/sql/qualified-names.js';
import { hideRestricted } from '../holds/hide-restricted.js';
import { eraseLinked, type LinkedErasure } from '../linked/erase-linked.js';
import { findErasedRows, type KeysToSearch } from '../linked/find-linked.js';
import { linksBelow, readLinksBelow } from '../linked/links-below.js';
import { droppedRemainders } from '../linked/may-remain.js';
import { addOwnedKeys, earlierOwnersOf } from '../linked/owned-keys.js';
import { changeableLinks } from '../linked/stored-links.js';
import type { EarlierOwner } from '../matching/earlier-owners.js';
import { type DerivedErasure, eraseDerived } from './erase-derived.js';
import { type ErasureTargets, eraseHistory } from './erase-history.js';
import type { AffectedKey } from './erase-keys.js';
import type { ErasureScope } from './lock-scope.js';
import type { DomainCounts, ErasureCounts, TableErasure } from './table-erasure.js';

/** What an erasure did, in counts alone. */
export interface ErasureResult {
  /** By historised table. */
  readonly tables: Readonly<Record<string, Readonly<ErasureCounts>>>;
  /** The counts of versions and statements by table, and then by each business domain that had any. */
  readonly domains: Readonly<Record<string, Readonly<Record<string, Readonly<DomainCounts>>>>>;
  /** By linked table: its rows, and the entries of its history. */
  readonly tracked: LinkedErasure['tracked'];
  /** The tables that may still have data of the person's, which could not be told from other people's, and why. */
  readonly mayRemain: LinkedErasure['mayRemain'];
  readonly marts: Readonly<Record<string, { readonly removed: number; readonly recomputed: boolean }>>;
  /** The tables that hold dead tuples of the erased rows until `rewriteTables`. */
  readonly relations: readonly QualifiedName[];
  /** Columns of linked tables whose planner statistics could not be replaced. */
  readonly staleColumns: readonly string[];
  /** By key domain that a rule names, how many of its keys were erased. */
  readonly keyDomains: Readonly<Record<string, number>>;
  /** The pseudonym of the user that is stamped on the transaction, if that is an erased person. */
  readonly stamp: string | undefined;
}

/** Applies the ledger everywhere: to history, then to linked tables, and then to marts and text. */
export async function eraseEverywhere(
  tx: Transaction,
  scope: ErasureScope,
  targets: ErasureTargets,
): Promise<ErasureResult> {
  const [root] = scope.tables;
  const subjectNames = targets.subjects?.flatMap(({ names }) => names);
  const links = await readLinksBelow(tx, root.name);
  function keysIn(tables: readonly TableErasure[], table: string): KeysToSearch {
    if (targets.everything || !subjectNames) return 'all';
    return table === root.name
      ? subjectNames.filter((name) => !isErasedName(name))
      : erasedKeysOf(tables, table);
  }

  const trackedChildren = scope.tables.slice(1).filter(({ isTracked }) => isTracked);
  async function addTrackedKeys(tables: readonly TableErasure[]): Promise<Map<string, AffectedKey[]>> {
    const added = new Map<string, AffectedKey[]>();
    if (tx.kind === 'memory' || trackedChildren.length === 0) return added;
    const found = await findErasedRows(tx, links, (table) => keysIn(tables, table), { lock: true });
    const earlierOwners = new Map<string, Map<string, EarlierOwner[]>>();
    for (const table of trackedChildren) {
      const earlier = await earlierOwnersOf(tx, found, table);
      if (earlier.size > 0) earlierOwners.set(table.name, earlier);
      const passedOn = [...earlier.values()]
        .flat()
        .map(({ erased: { bsk } }) => ({ bsk, names: [], renamed: false }));
      added.set(table.name, [...(await addOwnedKeys(tx, scope.writers, found, table)), ...passedOn]);
    }
    for (const { matcher } of tables) matcher.earlierOwners = earlierOwners;
    return added;
  }
  const history = await eraseHistory(tx, scope, targets, addTrackedKeys);
  const linked = await eraseLinked(tx, links, (table) => keysIn(history, table));
  const affected = root.isTracked ? [] : [...(history[0]?.affected ?? [])];
  const subjects = (await storageOf(tx).ledger.find(root.name, affected)).filter(
    (entry) => isSubject(entry) && !ruleOf(entry.erasure, root.name).holdUntil,
  );
  const derived = await eraseDerived(tx, scope, history, linked, { subjects, added: targets.subjects ?? [] });

  const relations =
    tx.kind === 'memory' ? [] : await tablesWithDeadTuples(tx, scope, history, linked, derived);
  // An anonymised row no longer refers to a restricted subject, so it must be shown now. Nothing would do that later.
  if ((await history[0]?.matcher.stores.control.state())?.restricted) await hideRestricted(tx);

  for (const { name, counts } of history) counts.rejects += derived.text.rejects.get(name) ?? 0;
  const sorted = (domains: TableErasure['domains']): Record<string, DomainCounts> =>
    Object.fromEntries([...domains].sort(([left], [right]) => compareText(left, right)));
  return {
    tables: Object.fromEntries(history.map(({ name, counts }) => [name, counts])),
    tracked: linked.tracked,
    mayRemain: [...linked.mayRemain, ...(await droppedRemainders(tx, links))],
    marts: Object.fromEntries(derived.marts.map(({ mart, relation: _, ...counts }) => [mart, counts])),
    keyDomains: derived.keyDomains,
    relations,
    domains: Object.fromEntries(history.map(({ name, domains }) => [name, sorted(domains)])),
    staleColumns: linked.staleColumns,
    stamp: derived.text.stamp,
  };
}

/**
 * For a recheck: applies the ledger to some keys in history, and to the linked tables that this role may change. The
 * others are left to `applyRetention`. The result is the step that erases from marts and text, which the caller must run
 * afterwards.
 */
export async function eraseAgain(
  tx: Transaction,
  scope: ErasureScope,
  keys: readonly number[] | 'all',
): Promise<() => Promise<unknown>> {
  const history = await eraseHistory(tx, scope, { keys });
  const withErasedKeys = history.filter(({ names }) => names.size > 0).map(({ name }) => name);
  const links = linksBelow(
    scope.tables[0].name,
    await changeableLinks(tx, withErasedKeys),
    scope.definitions,
  );
  const linked = await eraseLinked(tx, links, (table) =>
    withErasedKeys.includes(table) ? erasedKeysOf(history, table) : [],
  );
  return () => eraseDerived(tx, scope, history, linked);
}

/** Erases the rows of all tables that are linked to the scope's first table, for every key of it in the ledger. */
export async function eraseLinkedAgain(tx: Transaction, scope: ErasureScope): Promise<void> {
  const [{ name }] = scope.tables;
  const linked = await eraseLinked(tx, await readLinksBelow(tx, name), (table) =>
    table === name ? 'all' : [],
  );
  await eraseDerived(tx, scope, [], linked);
}

/** The keys to search linked tables for. `all` if one was renamed earlier, so that only its digest is known. */
function erasedKeysOf(history: readonly TableErasure[], table: string): KeysToSearch {
  const names = history.find(({ name }) => name === table)?.names;
  return !names || [...names].some(isErasedName) ? 'all' : [...names];
}

async function tablesWithDeadTuples(
  tx: SqlTransaction,
  { tables }: ErasureScope,
  history: readonly TableErasure[],
  linked: LinkedErasure,
  { marts, text }: DerivedErasure,
): Promise<QualifiedName[]> {
  const statistics = (await hasPurgedStatistics(tx)) ? [sql`pg_catalog.pg_statistic`] : [];
  // A log's dead tuples may name the person even if no live row does. The control tables are searched too, but only
  // those of the changed tables are likely to have named the person.
  const logs = (await namesOf(tx, text.searched)).filter(({ schema }) => schema === tx.db.schema('adm'));
  return namesOf(tx, [
    ...history.flatMap(({ name, changed, matcher }) =>
      changed ? [...matcher.stores.relations, keyNames(tx, keyDomainOf(name)).relation as Fragment] : [],
    ),
    ...tables.flatMap(({ name, isTracked }) =>
      isTracked ? (keyNames(tx, keyDomainOf(name)).relation as Fragment) : [],
    ),
    ...linked.changed.values(),
    ...marts.map(({ relation }) => relation),
    ...text.relations,
    ...logs.map(({ name }) => tx.db.name('adm', name)),
    ...statistics,
  ]);
}
