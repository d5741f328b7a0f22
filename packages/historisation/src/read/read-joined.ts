import type { Database, Reference, RowOf, Table } from '@red/core';
import { checkInput, dayInZone, decodeFields, millisecondsOfTimestamp } from '@red/core/internal';
import { z } from 'zod';
import { widenValue } from '../model/table/widening.js';
import { zoneOfToday } from '../model/timeline/business-time.js';
import { covers } from '../model/timeline/key-history.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import { buildQuery, domainFilter } from './build-query.js';
import { findParents } from './find-parents.js';
import { fusedKeys } from './fused-rows.js';
import { commonKnownAt, type StampOf } from './known-at.js';
import { invalidRead, type ReadOptions, readOptionsSchema, type Shown } from './read-options.js';
import { type ReadScope, scopeOf, withTable } from './with-table.js';

/** One parent table that `readJoined` adds to each row. */
export interface Join<Child extends Table = Table> {
  readonly table: Table;
  /** The reference to follow. Needed only where the child has several to this table. */
  readonly via?: string | undefined;
  /** A date or timestamp column of the child. The parent is read as of its value, or else as of the read's date. */
  readonly asOf?: (keyof RowOf<Child> & string) | undefined;
  /**
   * The parent's domain. By default the child's own if the parent has a row there, else the first declared one with a
   * row.
   */
  readonly domain?: string | undefined;
}

/** A row with one property for each join. It is null if the row has no such parent. */
export type Joined<T extends Table, Joins extends Record<string, Join<T>>> = Omit<RowOf<T>, keyof Joins> & {
  [Name in keyof Joins]: RowOf<Joins[Name]['table']> | null;
};

type JoinedRow<
  T extends Table,
  Joins extends Record<string, Join<T>>,
  WithDomain extends boolean,
  Chosen,
> = Shown<Joined<T, Joins>, WithDomain, [Chosen] extends [never] ? never : Chosen | keyof Joins>;

/**
 * Reads a table with the rows that it refers to, all as known at one time. Fused parents count as one entity.
 *
 * @example await readJoined(db, orders, { customer: { table: customer, asOf: 'ordered_on' } }, { on: '2026-03-31' });
 */
export async function readJoined<
  T extends Table,
  const Joins extends Record<string, Join<T>>,
  const WithDomain extends boolean = false,
  Chosen extends keyof RowOf<T> & string = never,
>(
  db: Database,
  table: T,
  joins: Joins,
  options: ReadOptions<T, WithDomain, Chosen> = {},
): Promise<JoinedRow<T, Joins, WithDomain, Chosen>[]> {
  const name = z.string().optional();
  const joinSchema = z.strictObject({ table: z.object({}), via: name, asOf: name, domain: name });
  checkInput(z.record(z.string(), joinSchema), joins, 'The joins');
  const checked = checkInput(readOptionsSchema, options, 'The options of the read');

  const joined = await withTable(db, table, checked, async (scope) => {
    const tables = [table, ...Object.values(joins).map((join) => join.table)];
    const stampOf = await commonKnownAt(scope, tables, checked.knownAt);
    const knownAt = await stampOf(scope);
    const query = { ...(await buildQuery(scope, checked)), knownAt };
    const fused = checked.fused ? await fusedKeys(scope, query) : undefined;
    const selected = await scope.stores.history.select(fused?.widen(query) ?? query);
    const versions = fused ? selected.filter(fused.represents).slice(0, query.limit) : selected;
    const shape = scope.shape.only(checked.columns);
    const rows = versions.map(({ row, domain }) => shape.shown(row, domain, checked.withDomain));
    const when = { on: query.on, isPresent: checked.on === undefined, stampOf };
    for (const [property, join] of Object.entries(joins)) {
      const parents = await parentRows(scope, versions, join as Join, when);
      for (const [index, row] of rows.entries()) row[property] = parents[index] ?? null;
    }
    return rows;
  });
  return (joined ?? []) as JoinedRow<T, Joins, WithDomain, Chosen>[];
}

async function parentRows(
  child: ReadScope,
  versions: readonly KeyedVersion[],
  join: Join,
  { on, isPresent, stampOf }: { on: string; isPresent: boolean; stampOf: StampOf },
): Promise<(object | undefined)[]> {
  const reference = referenceFor(child.layout.table, join);
  const parent = await scopeOf(child.tx, join.table);
  if (!parent) return [];

  const position = join.asOf === undefined ? undefined : child.shape.positionOf(join.asOf);
  const type =
    position === undefined ? child.layout.table.businessTime : child.layout.table.columns[position]?.type;
  if (type !== 'date' && type !== 'timestamp')
    throw invalidRead(`asOf names "${join.asOf}", which is no date or timestamp`);
  const { businessTime, timeZone } = parent.layout.table;
  const zoneOfDays = isPresent && position === undefined ? zoneOfToday(parent.layout.table) : timeZone;
  const onParentAxis = (moment: string): string =>
    type === 'timestamp' && businessTime === 'date'
      ? dayInZone(millisecondsOfTimestamp(moment), zoneOfDays)
      : widenValue(moment, type, businessTime, timeZone);

  const childRows = versions.map(({ row }) => row);
  const candidates = await findParents(child, reference, childRows, parent.stores, {
    domain: domainFilter(parent, join.domain),
    on: position === undefined ? onParentAxis(on) : undefined,
    knownAt: await stampOf(parent),
  });
  return versions.map(({ row, domain }, index) => {
    const own = position === undefined ? on : decodeFields(row)[position];
    const moment = own && onParentAxis(own);
    const valid = candidates[index]?.filter((version) => moment && covers(version, moment)) ?? [];
    const preferred = [domain, ...join.table.domains.map(({ name }) => name)];
    const [chosen = valid[0]] = preferred.flatMap((name) => valid.filter((each) => each.domain === name));
    return chosen && parent.shape.row(chosen.row);
  });
}

function referenceFor(child: Table, { table, via }: Join): Reference {
  const matching = child.references.filter(
    (reference) => reference.table === table.name && (via ?? reference.name) === reference.name,
  );
  if (matching.length === 1) return matching[0] as Reference;
  throw invalidRead(
    matching.length === 0
      ? `Table "${child.name}" has no reference ${via ? `"${via}" ` : ''}to "${table.name}"`
      : `Table "${child.name}" has several references to "${table.name}"; name one with via`,
  );
}
