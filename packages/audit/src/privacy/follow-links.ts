import type { SqlTransaction } from '@red/core';
import type { OpenTable } from './owned-rows.js';
import { type Reading, readRows, rowKeyOf } from './read-states.js';
import { GivenKeys } from './rules/given-keys.js';
import {
  type HolderPeriods,
  handoversOf,
  holderAtStep,
  holderPeriods,
  weightOf,
} from './rules/holder-periods.js';
import { type Holders, matchRow } from './rules/match-row.js';
import type { MatchedRow, OwnedKey, Owner, RowLink } from './rules/row-links.js';
import type { TrackedRow } from './rules/row-states.js';

/** Linked tables, and where the search for people's rows starts. */
export interface LinkedTables<Person extends Owner> {
  readonly tables: ReadonlyMap<string, OpenTable>;
  readonly links: readonly RowLink[];
  /** The keys to seek in some links. The other links get theirs from the rows of their parents. */
  readonly given: ReadonlyMap<RowLink, readonly OwnedKey<Person>[]>;
}

/** The rows of one table that have been read so far. */
class TableSearch {
  readonly rows = new Map<string, TrackedRow[]>();
  readonly #sought = new Set<string>();

  constructor(
    private readonly tx: SqlTransaction,
    private readonly open: OpenTable,
    private readonly reading: Reading,
    private readonly split: (row: TrackedRow) => TrackedRow[],
  ) {}

  /** Reads the rows that ever had one of these values in some columns. Gives whether any of them is new. */
  async add(columns: readonly string[], values: Iterable<string>): Promise<boolean> {
    const isNew = (value: string): boolean =>
      this.#sought.size < this.#sought.add(JSON.stringify(columns) + value).size;
    const keys = [...values].filter(isNew).map((value) => JSON.parse(value));
    if (keys.length === 0) return false;
    const known = this.rows.size;
    for (const [name, row] of await readRows(this.tx, this.open, this.reading, { columns, keys }))
      if (!this.rows.has(name)) this.rows.set(name, this.split(row));
    return this.rows.size > known;
  }
}

/**
 * Finds the rows that lead to the given keys, directly or through other rows, now or in their history. A table is
 * searched again whenever more of its parents' rows turn out to be a person's, so links may form circles.
 */
export async function followLinks<Person extends Owner>(
  tx: SqlTransaction,
  { tables, links, given }: LinkedTables<Person>,
  { whole = false }: { readonly whole?: boolean } = {},
): Promise<MatchedRow<Person>[]> {
  const keys = new Map([...given].map(([link, all]) => [link, new GivenKeys(all)]));
  const periods = new Map<RowLink, HolderPeriods<Person>>();
  const handovers = new Map<RowLink, ReadonlyMap<string, readonly number[]>>();
  const holders: Holders<Person> = {
    at(link, value, step) {
      const key = keys.get(link)?.at(value, step);
      if (key) return { owner: key.owner, given: key, isHeld: false, isUnassigned: false };
      return holderAtStep(periods.get(link)?.get(value), step);
    },
    handovers: (link, value) => keys.get(link)?.handovers(value) ?? handovers.get(link)?.get(value) ?? [],
  };

  const searches = new Map<string, TableSearch>();
  const matched = new Map<string, MatchedRow<Person>[]>();
  // A set's iterator also visits a table that is added again.
  const queue = new Set([...given.keys()].map(({ table }) => table));
  for (const table of queue) {
    queue.delete(table);
    const open = tables.get(table) as OpenTable;
    const own = links.filter((link) => link.table === table);
    const children = links.filter((link) => link.parent?.table === table);
    const referenced = (link: RowLink): readonly string[] => link.parent?.columns ?? [];
    const columns = [
      rowKeyOf(open),
      own.map((link) => [link.columns, link.personal]),
      children.map(referenced),
    ];
    const ownKey = own.find(({ distance }) => distance < 0);
    const split = (row: TrackedRow): TrackedRow[] =>
      (ownKey && keys.get(ownKey)?.split(row, ownKey.columns)) ?? [row];
    const search =
      searches.get(table) ??
      new TableSearch(tx, open, { columns: [...new Set(columns.flat(3))], whole }, split);
    searches.set(table, search);

    for (const link of own)
      await search.add(link.columns, keys.get(link)?.texts() ?? periods.get(link)?.keys() ?? []);
    const rows = [...search.rows.values()].flat().map((row) => matchRow(row, own, holders));
    matched.set(table, rows);

    for (const link of children.filter((each) => !given.has(each))) {
      const next = holderPeriods(rows, referenced(link));
      // A value outside the primary key, such as an email address, may have been another row's at another time.
      const isKey = rowKeyOf(open).every((name) => referenced(link).includes(name));
      if (!isKey && (await search.add(referenced(link), next.keys()))) queue.add(table);
      else if (weightOf(next) !== weightOf(periods.get(link))) {
        periods.set(link, next);
        handovers.set(link, new Map([...next].map(([value, all]) => [value, handoversOf(all)])));
        queue.add(link.table);
      }
    }
  }
  return [...matched.values()].flat().filter(({ spans }) => spans.some(({ matches }) => matches.length > 0));
}
