import { type Fragment, RedError, sql, type Transaction, throwIfCancelled } from '@red/core';
import { isErasedName, keyNames } from '@red/surrogate-keys/erasure';
import { groupBy, inBatches } from '../batches.js';
import { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf, type StoredTable, tableLock } from '../definition/stored-table.js';
import { type KeyWriters, openKeyWriters } from '../load/key-writers.js';
import { storageOf } from '../storage/storage-of.js';
import { type ErasureCounts, type ExposedKey, eraseKeys, type TableErasure } from './erase-table.js';
import { digester, ErasureScreen } from './erasure-screen.js';
import { mentionOf, type SubjectLink, subjectLinks, tablesReached } from './subject-links.js';
import { finishTableErasure, openTableErasure } from './table-erasure.js';

/** The tables that an erasure can touch, the subjects' first, with all their locks held. */
export interface Reach {
  readonly tables: readonly StoredTable[];
  readonly definitions: readonly StoredTable[];
  readonly writers: KeyWriters;
}

export function tableNotFound(name: string): RedError {
  return new RedError(
    'TABLE_NOT_FOUND',
    `The warehouse has no table ${JSON.stringify(name)}. Nothing was changed. Load it, or call applyTable, first.`,
  );
}

/** Locks as loads do: tables in sorted order, then key domains. A load that is under way ends first. */
export async function lockReach(tx: Transaction, root: string): Promise<Reach> {
  const { catalog } = storageOf(tx);
  for (let definitions = await catalog.definitions(); ; ) {
    const tables = tablesReached(root, definitions);
    if (tables.length === 0) throw tableNotFound(root);
    for (const lock of tables.map(({ name }) => tableLock(name)).sort()) tx.lock(lock);
    const writers = await openKeyWriters(tx, tables);
    // While it waited, a table may have changed or got a new child.
    definitions = await catalog.definitions();
    if (JSON.stringify(tablesReached(root, definitions)) === JSON.stringify(tables))
      return { tables, definitions, writers };
  }
}

export interface SweepOptions {
  /** Looks at every key, which it takes where the subjects' own keys are no longer known. */
  readonly everything: boolean;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { table: string; keys: number }) => void) | undefined;
}

export interface SweptTable {
  readonly table: string;
  readonly counts: ErasureCounts;
  readonly keys: readonly number[];
  /** The tables in which removed rows leave dead tuples. */
  readonly relations: readonly Fragment[];
}

interface Visit {
  readonly keys: Set<number>;
  readonly mentions: string[];
}

/** Applies the ledger to the subjects' rows, then to the rows that refer to those, and so on. */
export async function eraseHistory(
  tx: Transaction,
  { tables, definitions, writers }: Reach,
  subjects: readonly ExposedKey[],
  { everything, signal, onProgress }: SweepOptions,
): Promise<SweptTable[]> {
  const digestOf = await digester(tx);
  const reached = new Set(tables.map(({ name }) => name));
  const parts = tables.map((table) => {
    const layout = new RowLayout(table);
    const links = subjectLinks(table, definitions).filter((link) => reached.has(link.table));
    const screen = new ErasureScreen(tx, layout, [undefined, ...links], definitions, digestOf);
    const work = openTableErasure(tx, layout, screen);
    const visit: Visit = { keys: new Set(), mentions: [] };
    return { name: table.name, work, links, visit, exposed: new Set<number>() };
  });

  async function spread(from: (typeof parts)[number], keys: readonly ExposedKey[]): Promise<void> {
    const fresh = keys.filter(({ bsk }) => from.exposed.size < from.exposed.add(bsk).size);
    if (fresh.length === 0) return;
    for (const { work, links, visit } of parts)
      for (const link of links) if (link.table === from.name) await follow(work, link, fresh, visit);
  }

  // History has no statistics just after a load, and no search here should read a whole table.
  if (tx.kind === 'postgres') tx.script(sql`set local enable_seqscan = off`);
  const root = parts[0] as (typeof parts)[number];
  for (const { bsk, names } of subjects) {
    root.visit.keys.add(bsk);
    root.visit.mentions.push(...names.map((name) => mentionOf(root.name, name)));
  }
  await spread(root, subjects);
  // Anonymised rows have no link to their subject any more.
  const dependants = await storageOf(tx).ledger.dependantsOf(
    root.name,
    subjects.map(({ bsk }) => bsk),
  );
  for (const { table, bsk } of dependants) parts.find(({ name }) => name === table)?.visit.keys.add(bsk);

  let unvisited = everything ? parts : [];
  for (;;) {
    const part = parts.find(
      (each) => unvisited.includes(each) || each.visit.keys.size + each.visit.mentions.length > 0,
    );
    if (!part) break;
    const { name, work, visit } = part;
    const whole = unvisited.includes(part);
    unvisited = unvisited.filter((each) => each !== part);
    const wanted = whole ? await keyNames(tx, keyDomainOf(name)).all() : [...visit.keys];
    const rejects = groupBy(
      await (whole ? work.stores.staging.rejects() : work.stores.disposal.rejectsOf(wanted, visit.mentions)),
      ({ bsk }) => bsk,
    );
    visit.keys.clear();
    visit.mentions.length = 0;

    const keys = [...new Set([...wanted, ...rejects.keys()])].sort((left = 0, right = 0) => left - right);
    for (const batch of inBatches(keys)) {
      throwIfCancelled(signal);
      const known = batch.filter((bsk) => bsk !== undefined);
      await spread(
        part,
        await eraseKeys(
          work,
          known,
          batch.flatMap((bsk) => rejects.get(bsk) ?? []),
        ),
      );
      onProgress?.({ table: name, keys: part.exposed.size });
    }
  }

  for (const { work, exposed } of parts) await finishTableErasure(work, writers, [...exposed]);
  await writers.finish();
  if (tx.kind === 'postgres') tx.script(sql`set local enable_seqscan to default`);

  return parts.map(({ name, work, exposed }) => {
    const { relation } = keyNames(tx, keyDomainOf(name));
    const relations =
      relation && exposed.size + work.rewritten.size + work.counts.rejects > 0
        ? [...work.stores.disposal.relations, relation]
        : [];
    return {
      table: name,
      counts: work.counts,
      keys: [...new Set([...exposed, ...work.rewritten])],
      relations,
    };
  });
}

/** Notes the keys and rejects of a child that may hold these keys of its parent. */
async function follow(
  { tx, layout: { table }, stores }: TableErasure,
  link: SubjectLink,
  parents: readonly ExposedKey[],
  visit: Visit,
): Promise<void> {
  const namesOf = (keys: readonly ExposedKey[]): string[] =>
    keys.flatMap(({ names }) => names).filter((name) => !isErasedName(name));
  if (link.through.length === 0) {
    const children = await stores.disposal.referring(
      link.reference,
      parents.map(({ bsk }) => bsk),
    );
    for (const bsk of children) visit.keys.add(bsk);
    for (const name of namesOf(parents)) visit.mentions.push(mentionOf(link.table, name));
  }
  // Rejects, delete markers and purged runs leave keys that have no row, and so no link.
  const positions = link.columns.map((column) => table.key.indexOf(column));
  const renamed = namesOf(parents.filter((parent) => parent.renamed));
  if (positions.includes(-1) || renamed.length === 0) return;
  for (const bsk of await keyNames(tx, keyDomainOf(table.name)).withParts(positions, renamed))
    visit.keys.add(bsk);
}
