import type { Reference, Transaction } from '@red/core';
import { nullField } from '@red/core/internal';
import { parentKeyReader } from '../../history/link-rows.js';
import { storedDomains } from '../../history/rewrite-histories.js';
import { groupBy } from '../../model/batches.js';
import {
  type OthersPeriod,
  onAxisOf,
  type Verdict,
  verdictAt,
  type When,
} from '../../model/privacy/ownership-periods.js';
import { type Hit, isSameSubject } from '../../model/privacy/scrub-row.js';
import { type SubjectLink, subjectLinks, tablesReached } from '../../model/privacy/subject-links.js';
import type { ErasedKey, OwnershipPeriods } from '../../model/records/privacy-records.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LedgerStore } from '../../store/ports/privacy-stores.js';
import { storageOf } from '../../store/storage-of.js';
import { linesOfKeys } from './lines-of-keys.js';

/** A row is judged by the business time at which it starts. */
export interface DatedRow {
  readonly fields: readonly string[];
  readonly when: When;
}

export interface JudgedVersion extends OthersPeriod {
  readonly fields: readonly string[];
  readonly hits: readonly Hit[];
}

export type Others = ReadonlyMap<ErasedKey, readonly OthersPeriod[]>;

/** Of a key's believed versions, those that name somebody else wherever the subject's rows name the subject. */
export function othersAmong(
  layout: RowLayout,
  line: ErasedKey,
  versions: readonly JudgedVersion[],
): OthersPeriod[] {
  const readers = referencesOf(layout, line).map((reference) => parentKeyReader(layout, reference));
  return versions.filter(
    ({ fields, hits }) =>
      readers.length > 0 &&
      !hits.some(({ erased }) => isSameSubject(erased, line)) &&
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
  readonly #taken: readonly Verdict[];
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
    this.#taken = doubtful === 'take' ? ['theirs', 'doubtful'] : ['theirs'];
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
      ...tablesReached(root, this.#tables).map(({ name }) => name),
    ];
    this.#reached.set(root, reached);
    return reached.includes(table);
  }

  /** For each row, the ledger's lines of the keys that it refers to, whatever its time. */
  async listed(
    layout: RowLayout,
    links: readonly SubjectLink[],
    rows: readonly DatedRow[],
  ): Promise<Hit[][]> {
    const hits = rows.map((): Hit[] => []);
    for (const link of links) {
      const positions = layout.positionsOf(link.columns);
      const keys = rows.map(({ fields }) =>
        positions.some((position) => fields[position] === nullField)
          ? undefined
          : layout.keyOf(fields, positions),
      );
      const found = await linesOfKeys(this.tx, this.ledger, link.table, keys);
      if (found.size === 0) continue;
      for (const [index, key] of keys.entries())
        for (const erased of (key !== undefined && found.get(key)) || []) hits[index]?.push({ erased, link });
    }
    return hits;
  }

  /** Of each row's hits, those whose key was the subject's at the row's time. */
  async timely(
    layout: RowLayout,
    rows: readonly Pick<DatedRow, 'when'>[],
    hits: readonly Hit[][],
    path: ReadonlySet<string> = new Set(),
  ): Promise<Hit[][]> {
    const others = await this.#othersOf(
      hits.flat().map(({ erased }) => erased),
      path,
    );
    return hits.map((found, index) =>
      found.filter(({ erased }) => this.isTheirs(erased, others, layout, rows[index]?.when as When)),
    );
  }

  /** Whether a line's key was the subject's at a moment on the axis of `layout`. */
  isTheirs(line: ErasedKey, others: Others, layout: RowLayout, when: When): boolean {
    if (!line.periods) return true;
    const own = line.table === layout.table.name ? layout : (this.#layoutOf(line.table) ?? layout);
    return onAxisOf(own, layout, when).some((moment) =>
      this.#taken.includes(verdictAt(line.periods as OwnershipPeriods, others.get(line) ?? [], moment)),
    );
  }

  #layoutOf(name: string): RowLayout | undefined {
    const table = this.#tables.find((each) => each.name === name);
    if (table && !this.#layouts.has(name)) this.#layouts.set(name, new RowLayout(table));
    return this.#layouts.get(name);
  }

  /** It may go up through several tables. `path` has the keys on the way, since references can form a circle. */
  async #othersOf(lines: readonly ErasedKey[], path: ReadonlySet<string>): Promise<Others> {
    const others = new Map<ErasedKey, OthersPeriod[]>();
    const nameOf = ({ table, bsk }: ErasedKey): string => `${bsk} ${table}`;
    const open = [...new Set(lines)].filter((line) => line.periods && !path.has(nameOf(line)));
    for (const [table, own] of groupBy(open, (line) => line.table)) {
      const layout = this.#layoutOf(table);
      if (!layout) continue;
      const { history } = storageOf(this.tx).table(layout.table);
      const keys = [...new Set(own.map(({ bsk }) => bsk))];
      const rows: (DatedRow & OthersPeriod & { bsk: number })[] = [];
      for (const domain of storedDomains(layout)) {
        for (const [bsk, versions] of await history.versions(domain, keys, layout.time.beginning))
          for (const { row, from, to } of versions)
            rows.push({ bsk, domain, from, to, when: from, fields: row.split('\t') });
      }
      const links = this.linksOf(layout, [...new Set(own.map(({ erasure }) => erasure.table))]);
      const further = new Set([...path, ...own.map(nameOf)]);
      const hits = await this.timely(layout, rows, await this.listed(layout, links, rows), further);
      const versions = groupBy(
        rows.map((row, index) => ({ ...row, hits: hits[index] ?? [] })),
        ({ bsk }) => bsk,
      );
      for (const line of own) others.set(line, othersAmong(layout, line, versions.get(line.bsk) ?? []));
    }
    return others;
  }
}
