import { sql, type Transaction } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { erasureDigester, isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { forgetReasons } from '../../history/forget-reasons.js';
import type { KeyWriters } from '../../history/key-writers.js';
import { relinkKeys } from '../../history/link-rows.js';
import { groupBy, inBatches } from '../../model/batches.js';
import { mentionOf, mentionOfReject } from '../../model/privacy/mentions.js';
import { takesRow } from '../../model/privacy/scrub-row.js';
import type { SubjectLink } from '../../model/privacy/subject-links.js';
import { historised } from '../../model/privacy/tracked-parents.js';
import { RowLayout } from '../../model/table/row-layout.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { LedgerMatcher } from '../matching/ledger-matcher.js';
import { Ownership } from '../matching/ownership.js';
import { type AffectedKey, eraseKeys } from './erase-keys.js';
import type { ErasureScope } from './lock-scope.js';
import { TableErasure } from './table-erasure.js';

/** Where an erasure starts. With none of the first three, it searches only the linked tables. */
export interface ErasureTargets {
  /** Subjects in the scope's first table that were just added to the ledger. */
  readonly subjects?: readonly AffectedKey[];
  /** Other keys of that table to check, or all of them. */
  readonly keys?: readonly number[] | 'all';
  /** Checks every key of every table. That is needed when only the digests of the subjects' keys are known. */
  readonly everything?: boolean;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { table: string; keys: number }) => void) | undefined;
}

/** Gives, by tracked table, the keys whose rows turn out to be the subjects' after what has been erased so far. */
type TrackedKeyFinder = (
  tables: readonly TableErasure[],
) => Promise<ReadonlyMap<string, readonly AffectedKey[]>>;

/**
 * Applies the ledger to keys of the first table, then to the rows that refer to those, and so on. Each table has a
 * queue: erasing a key queues its children, until all queues are empty.
 */
export async function eraseHistory(
  tx: Transaction,
  scope: ErasureScope,
  targets: ErasureTargets,
  findTrackedKeys?: TrackedKeyFinder,
): Promise<TableErasure[]> {
  const { subjects = [], keys = [], everything = false } = targets;
  const tables = await openTables(tx, scope);
  const root = tables[0] as TableErasure;
  // History has no statistics just after a load, and no search here should read a whole table.
  if (tx.kind === 'postgres') tx.script(sql`set local enable_seqscan = off`);

  for (const { queue } of tables) queue.all = everything;
  root.queue.all ||= keys === 'all';
  const subjectKeys = subjects.map(({ bsk }) => bsk);
  root.queue.keys = new Set([...(keys === 'all' ? [] : keys), ...subjectKeys]);
  await queueChildren(tables, root, subjects);
  // Rows that an earlier erasure anonymised no longer refer to their subject, but the ledger lists them.
  for (const { table, bsk } of await storageOf(tx).ledger.dependantsOf(root.name, subjectKeys))
    tables.find(({ name }) => name === table)?.queue.keys.add(bsk);

  const stored = tables.filter(({ matcher }) => !matcher.layout.table.isTracked);
  const hasWork = ({ queue }: TableErasure): boolean =>
    queue.all || queue.keys.size + queue.mentions.size > 0;
  do {
    for (let table = stored.find(hasWork); table; table = stored.find(hasWork))
      await eraseQueued(tables, table, targets);
    const found = await findTrackedKeys?.(tables);
    for (const table of tables) await queueChildren(tables, table, found?.get(table.name) ?? []);
  } while (stored.some(hasWork));

  for (const table of stored) await finishTable(table, scope.writers, everything || subjects.length > 0);
  await scope.writers.finish();
  if (tx.kind === 'postgres') tx.script(sql`set local enable_seqscan to default`);
  return stored;
}

async function openTables(tx: Transaction, { tables, definitions }: ErasureScope): Promise<TableErasure[]> {
  const storage = storageOf(tx);
  const digestOf = await erasureDigester(tx);
  const [first] = historised(tables);
  const erasedTables = [
    ...(first ? (await storage.table(first).control.state()).erasedTables : []),
    ...tables.flatMap(({ name, isTracked }) => (isTracked ? name : [])),
  ];
  const ownership = new Ownership(tx, definitions, storage.ledger, 'include');
  return tables.map((table) => {
    const layout = new RowLayout(table);
    const links = ownership.linksOf(layout, erasedTables);
    return new TableErasure(table.name, new LedgerMatcher(ownership, layout, links, digestOf));
  });
}

/** Empties one table's queue, in batches of keys. */
async function eraseQueued(
  tables: readonly TableErasure[],
  table: TableErasure,
  { signal, onProgress }: ErasureTargets,
): Promise<void> {
  const { name, matcher, queue } = table;
  const { tx, stores, links } = matcher;
  table.queue = { all: false, keys: new Set(), mentions: new Set() };
  const queued = queue.all ? await keyNames(tx, keyDomainOf(name)).all() : [...queue.keys];
  const mentions = [...queue.mentions];
  const foundRejects = await stores.rejects.find(queue.all ? {} : { about: { keys: queued, mentions } });
  const foundStaged =
    links.length > 0 ? await stores.staging.find({ mentions: queue.all ? 'any' : mentions }) : [];
  const [rejects, staged] = [groupBy(foundRejects, ({ bsk }) => bsk), groupBy(foundStaged, ({ bsk }) => bsk)];

  // `undefined` stands for the records that have no key.
  const keys = [...new Set([...queued, ...rejects.keys(), ...staged.keys()])];
  for (const batch of inBatches(keys.sort((left = 0, right = 0) => left - right))) {
    throwIfCancelled(signal);
    const affected = await eraseKeys(
      table,
      batch.filter((bsk) => bsk !== undefined),
      batch.flatMap((bsk) => rejects.get(bsk) ?? []),
      batch.flatMap((bsk) => staged.get(bsk) ?? []),
    );
    await queueChildren(tables, table, affected);
    queueRejectedItems(tables, table);
    onProgress?.({ table: name, keys: table.affected.size });
  }
}

/** Notes these keys as affected, and queues what refers to those that are new or have new ledger entries. */
async function queueChildren(
  tables: readonly TableErasure[],
  parent: TableErasure,
  keys: readonly AffectedKey[],
): Promise<void> {
  const fresh: AffectedKey[] = [];
  for (const key of keys) {
    if (key.entriesChanged || !parent.affected.has(key.bsk)) fresh.push(key);
    parent.affected.add(key.bsk);
    for (const name of key.names) parent.names.add(name);
  }
  if (fresh.length === 0) return;
  // A record with the wrong number of fields is stored under no key. It only mentions the keys that it may have.
  for (const name of fresh.flatMap(({ names }) => names))
    parent.queue.mentions.add(mentionOf(parent.name, name));
  for (const child of tables)
    for (const link of child.matcher.links)
      if (link.table === parent.name) await queueReferring(child, link, fresh);
}

/** Queues the items that were rejected with the records which the parent has just lost. */
function queueRejectedItems(tables: readonly TableErasure[], parent: TableErasure): void {
  const removed = parent.removedRejects.splice(0);
  for (const { name, matcher, queue, parentRejects } of tables) {
    const link = matcher.links.find(({ table }) => table === parent.name);
    for (const reject of link ? removed : []) {
      const match = { erased: reject.match.erased, link };
      if (!takesRow(name, match)) continue;
      parentRejects.set(mentionOfReject(reject), match);
      queue.mentions.add(mentionOfReject(reject));
    }
  }
}

/** Queues the keys and records of a child table that may hold one of these parent keys in the columns of `link`. */
async function queueReferring(
  { name, matcher, queue }: TableErasure,
  link: SubjectLink,
  parents: readonly AffectedKey[],
): Promise<void> {
  const plainNames = (keys: readonly AffectedKey[]): string[] =>
    keys.flatMap(({ names }) => names).filter((each) => !isErasedName(each));
  if (link.through.length === 0) {
    const parentKeys = parents.map(({ bsk }) => bsk);
    for (const bsk of await matcher.stores.links.referring(link.reference, parentKeys)) queue.keys.add(bsk);
    for (const key of plainNames(parents)) queue.mentions.add(mentionOf(link.table, key));
  }
  // Rejects, delete markers and purged runs leave keys without a row, and so without a link. If the parent's key is a
  // part of the child's, those are found in the key map.
  const positions = link.columns.map((column) => matcher.layout.table.key.indexOf(column));
  const renamed = plainNames(parents.filter((parent) => parent.renamed));
  if (positions.includes(-1) || renamed.length === 0) return;
  const keyMap = keyNames(matcher.tx, keyDomainOf(name));
  for (const bsk of await keyMap.withParts(positions, renamed)) queue.keys.add(bsk);
}

/** Updates links, fingerprints, reasons and statistics. `isRequest` is false for a recheck within a load. */
async function finishTable(table: TableErasure, writers: KeyWriters, isRequest: boolean): Promise<void> {
  const { counts, affected, rewritten, removedRows } = table;
  const { layout, stores } = table.matcher;
  // A subject without rows may still be named in the reason of a correction.
  table.changed = rewritten.size + counts.rejects + counts.staged + (isRequest ? affected.size : 0) > 0;
  if (!table.changed) return;
  await relinkKeys(layout, stores, writers, [...rewritten]);
  stores.fingerprints.clear({ asOwner: isRequest });
  await forgetReasons(stores, [...affected]);
  if (rewritten.size > 0) await stores.history.cleanStatistics(removedRows);
}
