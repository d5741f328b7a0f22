import type { Reference, Transaction } from '@red/core';
import { decodeField } from '@red/core/internal';
import { erasureDigester } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSameSubject, isSubject, rootsOf } from '../../model/privacy/ledger-entries.js';
import { extendPeriods, type RowTime } from '../../model/privacy/ownership-periods.js';
import {
  applies,
  type LedgerMatch,
  type Scrubbed,
  scrubRow,
  showsOwnership,
} from '../../model/privacy/scrub-row.js';
import type { SubjectLink } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { parentKeyReader } from '../../model/table/row-layout.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import { findEntries } from '../ledger/find-entries.js';
import type { EarlierOwners } from './earlier-owners.js';
import { type DatedRow, Ownership } from './ownership.js';

export interface MatchedRow {
  readonly fields: readonly string[];
  readonly matches: readonly LedgerMatch[];
  /** Where the row starts. Unset if the row is gone and only its link is left. */
  readonly start?: { readonly domain: string; readonly from: string };
}

/** Finds the ledger's keys in one table's rows. Erasure and later loads both use it, so they agree on every row. */
export class LedgerMatcher {
  readonly tx: Transaction;
  readonly stores: TableStores;
  /** An erasure sets this once it has searched the tracked tables. */
  earlierOwners: EarlierOwners = new Map();

  constructor(
    readonly ownership: Ownership,
    readonly layout: RowLayout,
    /** The links that lead to a table with erased subjects. */
    readonly links: readonly SubjectLink[],
    readonly digestOf: (text: string) => string,
  ) {
    this.tx = ownership.tx;
    this.stores = storageOf(this.tx).table(layout.table);
  }

  /** Undefined if the table's rows cannot contain an erased key. Fails if the process lacks the erasure secret. */
  static async open(
    tx: Transaction,
    layout: RowLayout,
    erasedTables: readonly string[],
  ): Promise<LedgerMatcher | undefined> {
    if (erasedTables.length === 0) return undefined;
    const { catalog, ledger } = storageOf(tx);
    const { name, references } = layout.table;
    const definitions = references.length > 0 ? await catalog.definitions() : [];
    const ownership = new Ownership(tx, definitions, ledger, 'include');
    const links = ownership.linksOf(layout, erasedTables);
    if (links.length === 0 && !erasedTables.includes(name)) return undefined;
    return new LedgerMatcher(ownership, layout, links, await erasureDigester(tx));
  }

  /** The references that lead to the table of this entry's subject. */
  owningReferences({ erasure }: ErasedKey): Reference[] {
    const roots = rootsOf(erasure);
    return this.layout.table.references.filter(({ table }) =>
      roots.some((root) => this.ownership.leadsTo(table, root)),
    );
  }

  /**
   * Whether the ledger entry of a row's own key applies to the row:
   * - `yes` if the key is the subject, or the row refers to the subject;
   * - `no` if the row refers to another person;
   * - `by time` if it refers to nobody. It then belongs to whoever owned the key at its time.
   */
  entryApplies(
    entry: ErasedKey,
    fields: readonly string[],
    linked: readonly LedgerMatch[],
  ): 'yes' | 'no' | 'by time' {
    if (isSubject(entry) || linked.some(({ erased }) => isSameSubject(erased, entry))) return 'yes';
    const parents = this.owningReferences(entry).map((each) => parentKeyReader(this.layout, each)(fields));
    return parents.some((parent) => parent !== undefined) ? 'no' : 'by time';
  }

  /** For each row, the erased keys in it: its own key first, then those that it refers to. */
  async matchRows(rows: readonly DatedRow[]): Promise<LedgerMatch[][]> {
    const { ownership, layout } = this;
    const linked = await ownership.matchParents(layout, this.links, rows);
    const keys = rows.map(({ fields }) => layout.keyOf(fields));
    const entries = await findEntries(this.tx, ownership.ledger, layout.table.name, keys);
    if (entries.size === 0) return linked;
    const ownMatches = (answer: 'yes' | 'by time'): LedgerMatch[][] =>
      rows.map(({ fields }, index) =>
        (entries.get(keys[index] as string) ?? [])
          .filter((entry) => this.entryApplies(entry, fields, linked[index] ?? []) === answer)
          .map((erased) => ({ erased })),
      );
    const byTime = await ownership.ownedAtTime(layout, rows, ownMatches('by time'));
    return ownMatches('yes').map((own, index) => own.concat(byTime[index] ?? [], linked[index] ?? []));
  }

  scrub(fields: readonly string[], matches: readonly LedgerMatch[]): Scrubbed | undefined {
    return matches.length > 0 ? scrubRow(this.layout, fields, matches, this.digestOf) : undefined;
  }

  /** Extends a child key's `present` ledger entries by these rows. There is one entry for each person who owned it. */
  ownershipEntries(bsk: number, present: readonly ErasedKey[], rows: readonly MatchedRow[]): ErasedKey[] {
    const { layout } = this;
    const table = layout.table.name;
    const entries = [...present];
    for (const { fields, matches, start } of rows) {
      for (const { erased, link } of matches.filter((match) => showsOwnership(table, match))) {
        const place = entries.findIndex((entry) => isSameSubject(entry, erased));
        const entry = entries[place];
        const periods = extendPeriods(entry?.periods, link?.reference as string, start);
        if (entry) entries[place] = { ...entry, periods };
        else {
          const name = layout.keyOf(this.scrub(fields, matches)?.fields ?? fields);
          const pseudonym = name === layout.keyOf(fields) ? undefined : name;
          entries.push({ ...erased, table, bsk, periods, pseudonym });
        }
      }
    }
    return entries;
  }

  /** For each rejected or staged record, the mentions that make it an erased subject's, with their matches. */
  async matchMentions(
    records: readonly { readonly mentions?: readonly string[] | undefined; readonly when?: RowTime }[],
  ): Promise<Map<string, LedgerMatch>[]> {
    const { ownership, layout } = this;
    const candidates = new Map<string, (LedgerMatch & { mention: string })[]>();
    const isApplying = (match: LedgerMatch): boolean => applies(layout.table.name, match);
    const all = records.flatMap(({ mentions }) => mentions ?? []);
    for (const [field, ofTable] of groupBy(all, (mention) => mention.split('\t', 1)[0] as string)) {
      const table = decodeField(field) as string;
      const link = this.links.find((each) => each.table === table);
      if (!link && table !== layout.table.name) continue;
      const keys = ofTable.map((mention) => mention.slice(field.length + 1));
      for (const [key, entries] of await findEntries(this.tx, ownership.ledger, table, keys)) {
        const mention = `${field}\t${key}`;
        const matches = entries.map((erased) => ({ erased, link, mention }));
        candidates.set(mention, matches.filter(isApplying));
      }
    }
    const found = records.map(({ mentions = [] }) => mentions.flatMap((each) => candidates.get(each) ?? []));
    const owned = await ownership.ownedAtTime(layout, records, found);
    return owned.map((matches) => new Map(matches.map((match) => [match.mention, match])));
  }
}
