import { type Fragment, type SqlTransaction, sql, type Transaction } from '@red/core';
import { compareText } from '@red/core/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { isSubject, ruleOf } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { hasPurgedStatistics } from '../../store/postgres/purge-statistics.js';
import { storageOf } from '../../store/storage-of.js';
import { namesOf, type QualifiedName } from '../../views/sql/qualified-names.js';
import { eraseFromMarts, eraseFromMartsReading, type MartErasure } from '../derived/erase-from-marts.js';
import { hideRestricted } from '../holds/hide-restricted.js';
import { eraseLinked, type LinkedErasure } from '../linked/erase-linked.js';
import { changeableLinksTo, linksTo } from '../linked/stored-links.js';
import { eraseText, type TextErasure } from '../text/erase-text.js';
import { identifiersOfKeys } from '../text/identifiers.js';
import { type ErasureTargets, eraseHistory } from './erase-history.js';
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
  readonly marts: Readonly<Record<string, { readonly removed: number; readonly recomputed: boolean }>>;
  /** The tables that hold dead tuples of the erased rows until `rewriteTables`. */
  readonly relations: readonly QualifiedName[];
  /** Columns of linked tables whose planner statistics could not be replaced. */
  readonly staleColumns: readonly string[];
}

interface DerivedErasure {
  readonly marts: readonly MartErasure[];
  readonly text: TextErasure;
}

/** Applies the ledger everywhere: to history, then to linked tables, and then to marts and text. */
export async function eraseEverywhere(
  tx: Transaction,
  scope: ErasureScope,
  targets: ErasureTargets,
): Promise<ErasureResult> {
  const [root] = scope.tables;
  const subjectNames = targets.subjects?.flatMap(({ names }) => names);

  const history = await eraseHistory(tx, scope, targets);
  const subjects = await unfuseSubjects(tx, root, [...(history[0]?.affected ?? [])]);

  const links = await linksTo(tx, scope.tables);
  const linked = await eraseLinked(tx, links, (table) => {
    if (targets.everything || !subjectNames) return 'all';
    return table === root.name
      ? subjectNames.filter((name) => !isErasedName(name))
      : erasedKeysOf(history, table);
  });

  const derived = await eraseDerived(tx, scope, history, linked, { subjects, names: subjectNames ?? [] });

  const relations = tx.kind === 'memory' ? [] : await tablesWithDeadTuples(tx, history, linked, derived);
  // An anonymised row no longer refers to a restricted subject, so it must be shown now. Nothing would do that later.
  if ((await storageOf(tx).table(root).control.state()).restricted) await hideRestricted(tx);

  for (const { name, counts } of history) counts.rejects += derived.text.rejects.get(name) ?? 0;
  const sorted = (domains: TableErasure['domains']): Record<string, DomainCounts> =>
    Object.fromEntries([...domains].sort(([left], [right]) => compareText(left, right)));
  return {
    tables: Object.fromEntries(history.map(({ name, counts }) => [name, counts])),
    tracked: linked.tracked,
    marts: Object.fromEntries(derived.marts.map(({ mart, relation: _, ...counts }) => [mart, counts])),
    relations,
    domains: Object.fromEntries(history.map(({ name, domains }) => [name, sorted(domains)])),
    staleColumns: linked.staleColumns,
  };
}

/**
 * For a recheck: applies the ledger to some keys in history, and to the linked tables that this role may change. The
 * result is the step that erases from marts and text, which the caller must run afterwards.
 */
export async function eraseAgain(
  tx: Transaction,
  scope: ErasureScope,
  keys: readonly number[] | 'all',
): Promise<() => Promise<unknown>> {
  const history = await eraseHistory(tx, scope, { keys });
  const withErasedKeys = history.filter(({ names }) => names.size > 0).map(({ name }) => name);
  const links = await changeableLinksTo(tx, withErasedKeys);
  const linked = await eraseLinked(tx, links, (table) => erasedKeysOf(history, table));
  return () => eraseDerived(tx, scope, history, linked);
}

/** Erases the rows of all tables that are linked to the scope's first table, for every key in the ledger. */
export async function eraseLinkedAgain(tx: Transaction, scope: ErasureScope): Promise<void> {
  const links = await linksTo(tx, [scope.tables[0]]);
  await eraseDerived(tx, scope, [], await eraseLinked(tx, links, () => 'all'));
}

/** Ends the fusions of the subjects whose rows were deleted. Gives all subjects that no legal hold keeps. */
async function unfuseSubjects(tx: Transaction, root: StoredTable, keys: number[]): Promise<ErasedKey[]> {
  const storage = storageOf(tx);
  const erased = (await storage.ledger.find(root.name, keys)).filter(
    (entry) => isSubject(entry) && !ruleOf(entry.erasure, root.name).holdUntil,
  );
  const deleted = erased.filter(({ erasure }) => ruleOf(erasure, root.name).action === 'delete');
  storage.table(root).fusions.remove({ keys: deleted.map(({ bsk }) => bsk) });
  return erased;
}

/** The keys to search linked tables for. `all` if one was renamed earlier, so that only its digest is known. */
function erasedKeysOf(history: readonly TableErasure[], table: string): readonly string[] | 'all' {
  const names = history.find(({ name }) => name === table)?.names;
  return !names || [...names].some(isErasedName) ? 'all' : [...names];
}

/**
 * After rows were erased, erases the same data from materialised marts and from text. For a `request`, which has the
 * subjects who were just erased, it also searches the columns that say who changed a tracked table.
 */
async function eraseDerived(
  tx: Transaction,
  { tables }: ErasureScope,
  history: readonly TableErasure[],
  linked: LinkedErasure,
  request?: { readonly subjects: readonly ErasedKey[]; readonly names: readonly string[] },
): Promise<DerivedErasure> {
  const { subjects = [], names = [] } = request ?? {};
  const changed = history.flatMap(({ name, changed }) => (changed ? name : []));
  const ofRows = [...history, linked].flatMap(({ identifiers }) => identifiers);
  const identifiers = identifiersOfKeys(tables[0], names).concat(ofRows);
  // The marts go first, because a grant keeps a value that a mart's row still has.
  const marts = await eraseFromMarts(tx, [...changed, ...linked.changed.keys()], subjects);
  const text = await eraseText(tx, tables, identifiers, request && Object.keys(linked.tracked));
  if (tx.kind === 'memory') return { marts, text };
  // A mart may also read a table whose text was just redacted, such as the run log.
  const readingText = await eraseFromMartsReading(tx, text.relations, subjects);
  const more = readingText.filter(({ mart }) => !marts.some((done) => done.mart === mart));
  return { marts: [...marts, ...more], text };
}

async function tablesWithDeadTuples(
  tx: SqlTransaction,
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
    ...linked.changed.values(),
    ...marts.map(({ relation }) => relation),
    ...text.relations,
    ...logs.map(({ name }) => tx.db.name('adm', name)),
    ...statistics,
  ]);
}
