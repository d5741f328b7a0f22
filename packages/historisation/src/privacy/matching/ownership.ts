import type { Reference, Transaction } from '@red/core';
import { storedDomains } from '../../history/rewrite-histories.js';
import { groupBy } from '../../model/batches.js';
import { isSameSubject, rootsOf } from '../../model/privacy/ledger-entries.js';
import {
  type OtherOwnerPeriod,
  onAxisOf,
  ownerAt,
  type RowTime,
  unknownTime,
} from '../../model/privacy/ownership-periods.js';
import type { LedgerMatch } from '../../model/privacy/scrub-row.js';
import { type SubjectLink, subjectLinks, tableAndDescendants } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { parentKeyReader, RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LedgerStore } from '../../store/ports/privacy-stores.js';
import { storageOf } from '../../store/storage-of.js';
import { findEntries } from '../ledger/find-entries.js';

/** A row belongs to whoever owned its parent at the business time at which the row starts. */
export interface DatedRow {
  readonly fields: readonly string[];
  readonly when: RowTime;
}

interface MatchedVersion extends OtherOwnerPeriod {
  readonly fields: readonly string[];
  readonly matches: readonly LedgerMatch[];
}

type OtherOwners = ReadonlyMap<ErasedKey, readonly OtherOwnerPeriod[]>;

/** Those of a key's believed versions that refer to another person, in each reference that once led to the subject. */
export function othersAmong(
  layout: RowLayout,
  entry: ErasedKey,
  versions: readonly MatchedVersion[],
): OtherOwnerPeriod[] {
  const readers = referencesOf(layout, entry).map((reference) => parentKeyReader(layout, reference));
  return versions.filter(
    ({ fields, matches }) =>
      readers.length > 0 &&
      !matches.some(({ erased }) => isSameSubject(erased, entry)) &&
      readers.every((parentKeyOf) => parentKeyOf(fields) !== undefined),
  );
}

/** The references through which the subject owned the key. The entry may know one by its column's former name. */
function referencesOf({ table }: RowLayout, { periods }: ErasedKey): Reference[] {
  return table.references.filter(({ name }) => {
    const formerNames = table.columns.find((column) => column.name === name)?.formerNames ?? [];
    return periods?.references.some((known) => known === name || formerNames.includes(known));
  });
}

/**
 * Decides by a ledger which subject owns a row. Erasure, later loads and export all use it, so they agree. They
 * differ only where the owner is `unsure`: erasure and loads include such a row, and export excludes it.
 */
export class Ownership {
  readonly #layouts = new Map<string, RowLayout>();
  readonly #descendants = new Map<string, StoredTable[]>();

  constructor(
    readonly tx: Transaction,
    private readonly tables: readonly StoredTable[],
    readonly ledger: Pick<LedgerStore, 'find' | 'add'>,
    private readonly unsure: 'include' | 'exclude',
  ) {}

  /** The links through which a table's rows can belong to keys of these tables. */
  linksOf({ table }: RowLayout, roots: readonly string[]): SubjectLink[] {
    return subjectLinks(table, this.tables).filter((link) =>
      roots.some((root) => this.leadsTo(link.table, root)),
    );
  }

  /** True if `table` is `root`, or refers to it directly or through others. */
  leadsTo(table: string, root: string): boolean {
    const descendants = this.#descendants.get(root) ?? tableAndDescendants(root, this.tables);
    this.#descendants.set(root, descendants);
    return table === root || descendants.some(({ name }) => name === table);
  }

  /** For each row, the ledger entries of its parents that a subject owned at the row's time. */
  async matchParents(
    layout: RowLayout,
    links: readonly SubjectLink[],
    rows: readonly DatedRow[],
    path?: ReadonlySet<string>,
  ): Promise<LedgerMatch[][]> {
    return this.ownedAtTime(layout, rows, await this.candidates(layout, links, rows), path);
  }

  /** For each row, the ledger entries of the keys that it refers to, whatever its time. */
  async candidates(
    layout: RowLayout,
    links: readonly SubjectLink[],
    rows: readonly DatedRow[],
  ): Promise<LedgerMatch[][]> {
    const matches = rows.map((): LedgerMatch[] => []);
    for (const link of links) {
      const parentKeyOf = parentKeyReader(layout, { ...link, name: link.reference });
      const keys = rows.map(({ fields }) => parentKeyOf(fields));
      const found = await findEntries(this.tx, this.ledger, link.table, keys);
      if (found.size === 0) continue;
      for (const [index, key] of keys.entries())
        for (const erased of (key !== undefined && found.get(key)) || [])
          matches[index]?.push({ erased, link });
    }
    return matches;
  }

  /** Keeps those of each row's matches whose subject owned the key at the row's time, or ever if that is unset. */
  async ownedAtTime<Match extends LedgerMatch>(
    layout: RowLayout,
    rows: readonly Partial<DatedRow>[],
    matches: readonly Match[][],
    path: ReadonlySet<string> = new Set(),
  ): Promise<Match[][]> {
    const entries = matches.flat().map(({ erased }) => erased);
    const others = await this.#othersOf(entries, path);
    return matches.map((found, index) =>
      found.filter(({ erased }) => this.wasOwner(erased, others, layout, rows[index]?.when ?? unknownTime)),
    );
  }

  /** Whether an entry's subject owned its key at a business time of the table `layout`. */
  wasOwner(entry: ErasedKey, others: OtherOwners, layout: RowLayout, when: RowTime): boolean {
    const { periods, table } = entry;
    if (!periods) return true;
    const own = table === layout.table.name ? layout : (this.#layoutOf(table) ?? layout);
    return onAxisOf(own, layout, when).some((moment) => {
      const owner = ownerAt(periods, others.get(entry) ?? [], moment);
      return owner === 'subject' || (owner === 'unsure' && this.unsure === 'include');
    });
  }

  #layoutOf(name: string): RowLayout | undefined {
    const table = this.tables.find((each) => each.name === name);
    if (table && !this.#layouts.has(name)) this.#layouts.set(name, new RowLayout(table));
    return this.#layouts.get(name);
  }

  /**
   * For each entry, the periods in which other people owned its key. That can depend on who owned the key's parents,
   * so it recurses. `path` has the keys on the way, since references can form a circle.
   */
  async #othersOf(entries: readonly ErasedKey[], path: ReadonlySet<string>): Promise<OtherOwners> {
    const others = new Map<ErasedKey, OtherOwnerPeriod[]>();
    const nameOf = ({ table, bsk }: ErasedKey): string => `${bsk} ${table}`;
    const open = [...new Set(entries)].filter((entry) => entry.periods && !path.has(nameOf(entry)));
    for (const [table, own] of groupBy(open, (entry) => entry.table)) {
      const layout = this.#layoutOf(table);
      if (!layout) continue;
      const { history } = storageOf(this.tx).table(layout.table);
      const keys = [...new Set(own.map(({ bsk }) => bsk))];
      const rows: (DatedRow & OtherOwnerPeriod & { bsk: number })[] = [];
      for (const domain of storedDomains(layout)) {
        for (const [bsk, versions] of await history.versions(domain, keys, layout.time.beginning))
          for (const { row, from, to } of versions)
            rows.push({ bsk, domain, from, to, when: from, fields: row.split('\t') });
      }
      const links = this.linksOf(layout, [...new Set(own.flatMap(({ erasure }) => rootsOf(erasure)))]);
      const further = new Set([...path, ...own.map(nameOf)]);
      const matches = await this.matchParents(layout, links, rows, further);
      const versions = groupBy(
        rows.map((row, index) => ({ ...row, matches: matches[index] ?? [] })),
        ({ bsk }) => bsk,
      );
      for (const entry of own) others.set(entry, othersAmong(layout, entry, versions.get(entry.bsk) ?? []));
    }
    return others;
  }
}
