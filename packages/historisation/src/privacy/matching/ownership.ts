import type { Reference, Transaction } from '@red/core';
import { nullField } from '@red/core/internal';
import { parentKeyReader } from '../../history/link-rows.js';
import { storedDomains } from '../../history/rewrite-histories.js';
import { groupBy } from '../../model/batches.js';
import { isSameSubject } from '../../model/privacy/ledger-entries.js';
import {
  type OtherOwnerPeriod,
  type Owner,
  onAxisOf,
  ownerAt,
  type RowTime,
} from '../../model/privacy/ownership-periods.js';
import type { LedgerMatch } from '../../model/privacy/scrub-row.js';
import { type SubjectLink, subjectLinks, tableAndDescendants } from '../../model/privacy/subject-links.js';
import type { ErasedKey, OwnershipPeriods } from '../../model/records/privacy-records.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LedgerStore } from '../../store/ports/privacy-stores.js';
import { storageOf } from '../../store/storage-of.js';
import { findEntries } from '../ledger/find-entries.js';

/** A row is judged by the business time at which it starts. */
export interface DatedRow {
  readonly fields: readonly string[];
  readonly when: RowTime;
}

export interface JudgedVersion extends OtherOwnerPeriod {
  readonly fields: readonly string[];
  readonly matches: readonly LedgerMatch[];
}

export type Others = ReadonlyMap<ErasedKey, readonly OtherOwnerPeriod[]>;

/** Of a key's believed versions, those that name somebody else wherever the subject's rows name the subject. */
export function othersAmong(
  layout: RowLayout,
  entry: ErasedKey,
  versions: readonly JudgedVersion[],
): OtherOwnerPeriod[] {
  const readers = referencesOf(layout, entry).map((reference) => parentKeyReader(layout, reference));
  return versions.filter(
    ({ fields, matches }) =>
      readers.length > 0 &&
      !matches.some(({ erased }) => isSameSubject(erased, entry)) &&
      readers.every((parentKeyOf) => parentKeyOf(fields) !== undefined),
  );
}

/** A tenure may know a reference by a name that its column has lost. */
function referencesOf({ table }: RowLayout, { periods }: ErasedKey): Reference[] {
  const names = (name: string): string[] => [
    name,
    ...(table.columns.find((c) => c.name === name)?.formerNames ?? []),
  ];
  return table.references.filter(({ name }) =>
    names(name).some((each) => periods?.references.includes(each)),
  );
}

/** Says whose rows are, by a ledger. Erasure, later loads and export all ask it, and so agree. */
export class Ownership {
  readonly tx: Transaction;
  readonly ledger: Pick<LedgerStore, 'find' | 'add'>;
  readonly #tables: readonly StoredTable[];
  readonly #taken: readonly Owner[];
  readonly #layouts = new Map<string, RowLayout>();
  readonly #reached = new Map<string, string[]>();

  constructor(
    tx: Transaction,
    tables: readonly StoredTable[],
    ledger: Pick<LedgerStore, 'find' | 'add'>,
    doubtful: 'take' | 'leave',
  ) {
    this.tx = tx;
    this.ledger = ledger;
    this.#tables = tables;
    this.#taken = doubtful === 'take' ? ['subject', 'unsure'] : ['subject'];
  }

  /** The links through which a table's rows can belong to keys of these tables. */
  linksOf({ table }: RowLayout, roots: readonly string[]): SubjectLink[] {
    return subjectLinks(table, this.#tables).filter((link) =>
      roots.some((root) => this.leadsTo(link.table, root)),
    );
  }

  leadsTo(table: string, root: string): boolean {
    const reached = this.#reached.get(root) ?? [
      root,
      ...tableAndDescendants(root, this.#tables).map(({ name }) => name),
    ];
    this.#reached.set(root, reached);
    return reached.includes(table);
  }

  /** For each row, the ledger's lines of the keys that it refers to, whatever its time. */
  async candidates(
    layout: RowLayout,
    links: readonly SubjectLink[],
    rows: readonly DatedRow[],
  ): Promise<LedgerMatch[][]> {
    const matches = rows.map((): LedgerMatch[] => []);
    for (const link of links) {
      const positions = layout.positionsOf(link.columns);
      const keys = rows.map(({ fields }) =>
        positions.some((position) => fields[position] === nullField)
          ? undefined
          : layout.keyOf(fields, positions),
      );
      const found = await findEntries(this.tx, this.ledger, link.table, keys);
      if (found.size === 0) continue;
      for (const [index, key] of keys.entries())
        for (const erased of (key !== undefined && found.get(key)) || [])
          matches[index]?.push({ erased, link });
    }
    return matches;
  }

  /** Of each row's hits, those whose key was the subject's at the row's time. */
  async ownedAtTime(
    layout: RowLayout,
    rows: readonly Pick<DatedRow, 'when'>[],
    matches: readonly LedgerMatch[][],
    path: ReadonlySet<string> = new Set(),
  ): Promise<LedgerMatch[][]> {
    const others = await this.#othersOf(
      matches.flat().map(({ erased }) => erased),
      path,
    );
    return matches.map((found, index) =>
      found.filter(({ erased }) => this.wasOwner(erased, others, layout, rows[index]?.when as RowTime)),
    );
  }

  /** Whether a line's key was the subject's at a moment on the axis of `layout`. */
  wasOwner(entry: ErasedKey, others: Others, layout: RowLayout, when: RowTime): boolean {
    if (!entry.periods) return true;
    const own = entry.table === layout.table.name ? layout : (this.#layoutOf(entry.table) ?? layout);
    return onAxisOf(own, layout, when).some((moment) =>
      this.#taken.includes(ownerAt(entry.periods as OwnershipPeriods, others.get(entry) ?? [], moment)),
    );
  }

  #layoutOf(name: string): RowLayout | undefined {
    const table = this.#tables.find((each) => each.name === name);
    if (table && !this.#layouts.has(name)) this.#layouts.set(name, new RowLayout(table));
    return this.#layouts.get(name);
  }

  /** It may go up through several tables. `path` has the keys on the way, since references can form a circle. */
  async #othersOf(entries: readonly ErasedKey[], path: ReadonlySet<string>): Promise<Others> {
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
      const links = this.linksOf(layout, [...new Set(own.map(({ erasure }) => erasure.table))]);
      const further = new Set([...path, ...own.map(nameOf)]);
      const matches = await this.ownedAtTime(
        layout,
        rows,
        await this.candidates(layout, links, rows),
        further,
      );
      const versions = groupBy(
        rows.map((row, index) => ({ ...row, matches: matches[index] ?? [] })),
        ({ bsk }) => bsk,
      );
      for (const entry of own) others.set(entry, othersAmong(layout, entry, versions.get(entry.bsk) ?? []));
    }
    return others;
  }
}
