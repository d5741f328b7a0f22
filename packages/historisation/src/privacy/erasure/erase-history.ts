import { type Fragment, sql, type Transaction } from '@red/core';
import { compareText, throwIfCancelled } from '@red/core/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { forgetReasons } from '../../history/forget-reasons.js';
import { relinkKeys } from '../../history/link-rows.js';
import { groupBy, inBatches } from '../../model/batches.js';
import { mentionOf } from '../../model/privacy/mentions.js';
import type { SubjectLink } from '../../model/privacy/subject-links.js';
import { RowLayout } from '../../model/table/row-layout.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { digester, LedgerMatcher } from '../matching/ledger-matcher.js';
import { Ownership } from '../matching/ownership.js';
import type { PersonalIdentifier } from '../text/identifiers.js';
import { type AffectedKey, eraseKeys } from './erase-keys.js';
import type { ErasureScope } from './lock-scope.js';
import {
  type DomainCounts,
  type ErasureCounts,
  openTableErasure,
  type TableErasure,
} from './table-erasure.js';

export interface ErasureTargets {
  /** Subjects in the first table of the reach, which have just entered the ledger. */
  readonly subjects?: readonly AffectedKey[];
  /** Other keys of that table to look at, or all of them. */
  readonly keys?: readonly number[] | 'all';
  /** Looks at every key of every table, which it takes where the subjects' own keys are no longer known. */
  readonly everything?: boolean;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { table: string; keys: number }) => void) | undefined;
}

export interface ErasedTable {
  readonly table: string;
  readonly counts: ErasureCounts;
  readonly domains: Readonly<Record<string, DomainCounts>>;
  /** Those that have been a subject's. */
  readonly keys: readonly number[];
  /** The names that those had. */
  readonly names: readonly string[];
  readonly changed: boolean;
  /** The personal values that it has lost. */
  readonly identifiers: readonly PersonalIdentifier[];
  /** The tables in which removed rows leave dead tuples. */
  readonly relations: readonly Fragment[];
}

/** A table, with what is still to be looked at in it. */
interface Part {
  readonly name: string;
  readonly work: TableErasure;
  readonly affected: Set<number>;
  readonly names: Set<string>;
  readonly keys: Set<number>;
  readonly mentions: Set<string>;
  whole: boolean;
}

/** Applies the ledger to keys of the first table, then to the rows that refer to those, and so on. */
export async function eraseHistory(
  tx: Transaction,
  scope: ErasureScope,
  options: ErasureTargets,
): Promise<ErasedTable[]> {
  const { subjects = [], keys = [], everything = false } = options;
  const parts = await openParts(tx, scope, everything);
  const root = parts[0] as Part;
  // History has no statistics just after a load, and no search here should read a whole table.
  if (tx.kind === 'postgres') tx.script(sql`set local enable_seqscan = off`);

  if (keys === 'all') root.whole = true;
  else for (const bsk of keys) root.keys.add(bsk);
  for (const { bsk } of subjects) root.keys.add(bsk);
  await spread(parts, root, subjects);
  // Anonymised rows have no link to their subject any more.
  for (const { table, bsk } of await storageOf(tx).ledger.dependantsOf(
    root.name,
    subjects.map(({ bsk }) => bsk),
  ))
    parts.find(({ name }) => name === table)?.keys.add(bsk);

  const isDue = ({ whole, keys, mentions }: Part): boolean => whole || keys.size + mentions.size > 0;
  for (let part = parts.find(isDue); part; part = parts.find(isDue)) await visit(parts, part, options);

  const erasedTables: ErasedTable[] = [];
  for (const part of parts) erasedTables.push(await finish(part, scope, everything || subjects.length > 0));
  await scope.writers.finish();
  if (tx.kind === 'postgres') tx.script(sql`set local enable_seqscan to default`);
  return erasedTables;
}

async function openParts(
  tx: Transaction,
  { tables, definitions }: ErasureScope,
  whole: boolean,
): Promise<Part[]> {
  const storage = storageOf(tx);
  const digestOf = await digester(tx);
  const { erasedTables } = await storage.table(tables[0] as StoredTable).control.state();
  const ownership = new Ownership(tx, definitions, storage.ledger, 'take');
  return tables.map((table) => {
    const layout = new RowLayout(table);
    const matcher = new LedgerMatcher(ownership, layout, ownership.linksOf(layout, erasedTables), digestOf);
    const work = openTableErasure(matcher);
    return {
      name: table.name,
      work,
      affected: new Set(),
      names: new Set(),
      keys: new Set(),
      mentions: new Set(),
      whole,
    };
  });
}

async function visit(
  parts: readonly Part[],
  part: Part,
  { signal, onProgress }: ErasureTargets,
): Promise<void> {
  const { name, work, whole } = part;
  const { stores } = work;
  const wanted = whole ? await keyNames(work.matcher.ownership.tx, keyDomainOf(name)).all() : [...part.keys];
  const mentions = [...part.mentions];
  const rejects = groupBy(
    await stores.rejects.find(whole ? {} : { about: { keys: wanted, mentions } }),
    ({ bsk }) => bsk,
  );
  const staged = groupBy(
    work.matcher.links.length > 0 ? await stores.staging.find({ mentions: whole ? 'any' : mentions }) : [],
    ({ bsk }) => bsk,
  );
  part.whole = false;
  part.keys.clear();
  part.mentions.clear();

  const keys = [...new Set([...wanted, ...rejects.keys(), ...staged.keys()])];
  for (const batch of inBatches(keys.sort((left = 0, right = 0) => left - right))) {
    throwIfCancelled(signal);
    const affected = await eraseKeys(
      work,
      batch.filter((bsk) => bsk !== undefined),
      batch.flatMap((bsk) => rejects.get(bsk) ?? []),
      batch.flatMap((bsk) => staged.get(bsk) ?? []),
    );
    await spread(parts, part, affected);
    onProgress?.({ table: name, keys: part.affected.size });
  }
}

async function spread(parts: readonly Part[], from: Part, keys: readonly AffectedKey[]): Promise<void> {
  for (const name of keys.flatMap(({ names }) => names)) from.names.add(name);
  const fresh = keys.filter(
    ({ bsk, entered }) => from.affected.size < from.affected.add(bsk).size || entered,
  );
  if (fresh.length === 0) return;
  // A ragged record is stored under no key, and only mentions those that it may have.
  for (const name of fresh.flatMap(({ names }) => names)) from.mentions.add(mentionOf(from.name, name));
  for (const part of parts)
    for (const link of part.work.matcher.links) if (link.table === from.name) await follow(part, link, fresh);
}

/** Notes the keys and records of a child that may hold these keys of its parent. */
async function follow(
  { work, keys, mentions }: Part,
  link: SubjectLink,
  parents: readonly AffectedKey[],
): Promise<void> {
  const { layout, ownership } = work.matcher;
  const namesOf = (affected: readonly AffectedKey[]): string[] =>
    affected.flatMap(({ names }) => names).filter((name) => !isErasedName(name));
  if (link.through.length === 0) {
    for (const bsk of await work.stores.links.referring(
      link.reference,
      parents.map(({ bsk }) => bsk),
    ))
      keys.add(bsk);
    for (const name of namesOf(parents)) mentions.add(mentionOf(link.table, name));
  }
  // Rejects, delete markers and purged runs leave keys that have no row, and so no link.
  const positions = link.columns.map((column) => layout.table.key.indexOf(column));
  const renamed = namesOf(parents.filter((parent) => parent.renamed));
  if (positions.includes(-1) || renamed.length === 0) return;
  for (const bsk of await keyNames(ownership.tx, keyDomainOf(layout.table.name)).withParts(
    positions,
    renamed,
  ))
    keys.add(bsk);
}

/** Removes what was derived from the erased rows. A subject without rows may still have a correction's reason. */
async function finish(
  { name, work, affected, names }: Part,
  { writers }: ErasureScope,
  isRequest: boolean,
): Promise<ErasedTable> {
  const { matcher, stores, counts, rewritten, removedRows, identifiers } = work;
  const changed = rewritten.size + counts.rejects + counts.staged + (isRequest ? affected.size : 0) > 0;
  if (changed) {
    await relinkKeys(matcher.layout, stores, writers, [...rewritten]);
    stores.fingerprints.clear({ asOwner: isRequest });
    await forgetReasons(stores, [...affected]);
    if (rewritten.size > 0) await stores.history.cleanStatistics(removedRows);
  }
  const { relation } = keyNames(matcher.ownership.tx, keyDomainOf(name));
  const relations = changed && relation ? [...stores.relations, relation] : [];
  const domains = Object.fromEntries([...work.domains].sort(([left], [right]) => compareText(left, right)));
  return {
    table: name,
    counts,
    domains,
    keys: [...affected],
    names: [...names],
    changed,
    identifiers,
    relations,
  };
}
