import { decodeField, nullField, type Reference, type Table, type Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import {
  keyedDigest,
  requireSecret,
  type StoredSecret,
  storedErasureSecret,
} from '@red/surrogate-keys/erasure';
import { groupBy } from '../batches.js';
import type { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf } from '../definition/stored-table.js';
import { parentKeyReader } from '../references/link-rows.js';
import type { ErasedKey } from '../storage/lifecycle-stores.js';
import type { Link } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';
import { actionOf, type Hit, isHeld, isSubject, type Scrubbed, scrubRow } from './scrub-row.js';
import { type SubjectLink, subjectLinks, tablesReached } from './subject-links.js';

/** For each of these encoded keys that is in the ledger, its line there. */
export async function findErased(
  tx: Transaction,
  table: string,
  keys: Iterable<string | undefined>,
): Promise<Map<string, ErasedKey>> {
  const distinct = [...new Set(keys)].filter((key) => key !== undefined);
  const found = new Map<string, ErasedKey>();
  if (distinct.length === 0) return found;
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(table), distinct);
  const listed = await storageOf(tx).ledger.find(
    table,
    bsks.filter((bsk) => bsk !== undefined),
  );
  const byBsk = new Map<unknown, ErasedKey>(listed.map((erased) => [erased.bsk, erased]));
  for (const [index, key] of distinct.entries()) {
    const erased = byBsk.get(bsks[index]);
    if (erased) found.set(key, erased);
  }
  return found;
}

export async function digester(tx: Transaction): Promise<(text: string) => string> {
  const secret = requireSecret(tx.db, (await storedErasureSecret(tx)) as StoredSecret);
  return (text) => keyedDigest(secret, text);
}

/** Sets one table's rows against the ledger. Erasure and later loads both use it, and so agree on every row. */
export class ErasureScreen {
  readonly #tx: Transaction;
  readonly #layout: RowLayout;
  /** `undefined` stands for the table's own key. */
  readonly #links: readonly (SubjectLink | undefined)[];
  readonly #tables: readonly Table[];
  readonly #owning = new Map<string, Reference[]>();
  /** Those through which a row can be an erased subject's. */
  readonly references: readonly Reference[];
  readonly digestOf: (text: string) => string;

  constructor(
    tx: Transaction,
    layout: RowLayout,
    links: readonly (SubjectLink | undefined)[],
    tables: readonly Table[],
    digestOf: (text: string) => string,
  ) {
    this.#tx = tx;
    this.#layout = layout;
    this.#links = links;
    this.#tables = tables;
    this.references = layout.table.references.filter(({ name }) =>
      links.some((link) => link?.reference === name),
    );
    this.digestOf = digestOf;
  }

  /** Nothing where no erased key can be in the table's rows. Without the secret it refuses. */
  static async open(
    tx: Transaction,
    layout: RowLayout,
    erasedTables: readonly string[],
  ): Promise<ErasureScreen | undefined> {
    if (erasedTables.length === 0) return undefined;
    const { table } = layout;
    const tables: Table[] = table.references.length > 0 ? await storageOf(tx).catalog.definitions() : [];
    // Loads enter keys too, so any table below an erased one may get its first at any time.
    const below = erasedTables.flatMap((name) => tablesReached(name, tables)).map(({ name }) => name);
    const links = [undefined, ...subjectLinks(table, tables)].filter((link) =>
      [...erasedTables, ...below].includes(link?.table ?? table.name),
    );
    return links.length > 0 ? new ErasureScreen(tx, layout, links, tables, await digester(tx)) : undefined;
  }

  /** The references that lead to the subjects of this key's erasure. */
  owningReferences({ erasure }: ErasedKey): Reference[] {
    let owning = this.#owning.get(erasure.table);
    if (!owning) {
      const reached = tablesReached(erasure.table, this.#tables).map(({ name }) => name);
      owning = this.#layout.table.references.filter(({ table }) => reached.includes(table));
      this.#owning.set(erasure.table, owning);
    }
    return owning;
  }

  /** A row under a key that was a subject's is the subject's too, unless it names only parents that are not erased. */
  async hits(rows: readonly (readonly string[])[]): Promise<Hit[][]> {
    const layout = this.#layout;
    const hits = rows.map((): Hit[] => []);
    for (const link of this.#links) {
      const positions = link ? layout.positionsOf(link.columns) : layout.keyPositions;
      const keys = rows.map((fields) =>
        link && positions.some((position) => fields[position] === nullField)
          ? undefined
          : layout.keyOf(fields, positions),
      );
      const found = await findErased(this.#tx, link?.table ?? layout.table.name, keys);
      if (found.size === 0) continue;
      for (const [index, key] of keys.entries()) {
        const erased = key === undefined ? undefined : found.get(key);
        if (erased) hits[index]?.push({ erased, link });
      }
    }
    return hits.map((found, index) => {
      const [only] = found;
      if (!only || found.length > 1 || only.link || isSubject(only.erased)) return found;
      const namesAnother = this.owningReferences(only.erased).some(
        (reference) => parentKeyReader(layout, reference)(rows[index] as string[]) !== undefined,
      );
      return namesAnother ? [] : found;
    });
  }

  /** Gives the function that finds the hit, if any, of one of these links of the hub table. */
  async linkHits(links: readonly Link[]): Promise<(link: Link) => Hit[]> {
    const found = new Map<string, Hit[]>();
    for (const link of this.#links) {
      if (!link || link.through.length > 0) continue;
      const parents = links
        .filter(({ reference }) => reference === link.reference)
        .map(({ parentBsk }) => parentBsk);
      for (const erased of await storageOf(this.#tx).ledger.find(link.table, parents))
        found.set(`${erased.bsk} ${link.reference}`, [{ erased, link }]);
    }
    return ({ parentBsk, reference }) => found.get(`${parentBsk} ${reference}`) ?? [];
  }

  scrub(fields: readonly string[], hits: readonly Hit[]): Scrubbed | undefined {
    return hits.length > 0 ? scrubRow(this.#layout, fields, hits, this.digestOf) : undefined;
  }

  /** Those of the mentions of rejects that forbid keeping them. */
  async forbidden(mentions: readonly string[]): Promise<Map<string, Hit>> {
    const { name } = this.#layout.table;
    const found = new Map<string, Hit>();
    for (const [field, ofTable] of groupBy(mentions, (mention) => mention.split('\t', 1)[0] as string)) {
      const table = decodeField(field) as string;
      const link = this.#links.find((each) => each?.table === table);
      if (!link && table !== name) continue;
      const keys = ofTable.map((mention) => mention.slice(field.length + 1));
      for (const [key, erased] of await findErased(this.#tx, table, keys)) {
        const hit = { erased, link };
        if (!isHeld(name, hit) && actionOf(name, hit)) found.set(`${field}\t${key}`, hit);
      }
    }
    return found;
  }
}
