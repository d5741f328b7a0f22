import { type Database, encodeFields, sql, type Table } from '@red/core';
import { refuseEarlyDate, refuseEarlyKnowledge } from '../history/horizon.js';
import type { CheckedReader } from '../model/access/reader.js';
import type { VersionQuery } from '../model/records/version-query.js';
import { checkTable } from '../model/table/check-table.js';
import { filterRows } from '../store/memory/filter-rows.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import { keyedVersionColumns, readKeyedVersion } from '../store/postgres/history-lines.js';
import { openSecuredKeySelect } from '../store/postgres/secured-key-select.js';
import { versionCondition } from '../store/postgres/version-select.js';
import { buildFilter, domainFilter, encodeKey, keysNamedBy } from './build-query.js';
import { readKnownAt, settledBound } from './known-at.js';
import { type KnownTable, withKnownTable } from './known-table.js';
import { type Row, wantsPage } from './list-rows.js';
import type { CheckedReadOptions, ReadOptions } from './read-options.js';
import type { ReadScope } from './with-table.js';

// The fast path for reads of one key: a single statement, built from what the handle remembers of the table. These
// functions return nothing for any other read, and on any doubt or error. The caller then reads in a transaction.

/** With a `reader`, it gives what they may see. */
export async function readOneKey(
  db: Database,
  table: Table,
  options: CheckedReadOptions,
  reader?: CheckedReader,
): Promise<Row[] | undefined> {
  checkTable(table);
  const { where, fused, signal } = options;
  if (fused || wantsPage(options) || !where || !table.key.every((name) => name in where)) return undefined;

  return withKnownTable(db, table, signal, async (known) => {
    const { layout, shape, select, ofKey } = known;
    const filter = buildFilter(known, options);
    const [key, ...others] = keysNamedBy(layout, filter.conditions) ?? [];
    const query = settledQuery(known, options);
    if (key === undefined || others.length > 0 || !query) return undefined;
    const on = options.on === undefined ? layout.time.now() : layout.time.option('on', options.on);
    query.on = on;

    if (reader) known.secured ??= openSecuredKeySelect(known.db, layout.table, select, signal);
    const found = await (reader
      ? (await known.secured)?.(key, reader, query, signal)
      : select(key, sql`select bdomain, ${ofKey} and ${versionCondition(layout.table, query)}`, { signal }));
    if (!found) return undefined;
    refuseEarlyDate(layout, found.horizon, on, 'There is no answer for');
    if (query.knownAt) refuseEarlyKnowledge(layout, found.horizon, query.knownAt);
    // A key has one row in each domain. Filtering those here keeps the statement the same for all filters.
    const rows = found.rows.map((fields) => ({
      domain: fields[0] as string,
      row: encodeFields(fields.slice(1)),
    }));
    const chosen = shape.only(options.columns);
    return filterRows(layout.table, rows, filter).map(({ row, domain }) =>
      chosen.shown(row, domain, options.withDomain),
    );
  });
}

/** The stored versions of a key, in no order, and what is needed to show them. */
export interface KeyVersions extends Pick<ReadScope, 'layout' | 'shape'> {
  readonly selected: KeyedVersion[];
}

export function versionsOfOneKey(
  db: Database,
  table: Table,
  key: object,
  { knownAt, domain, signal }: Pick<ReadOptions, 'knownAt' | 'domain' | 'signal'>,
): Promise<KeyVersions | undefined> {
  checkTable(table);
  return withKnownTable(db, table, signal, async (known) => {
    const { layout, shape, select, ofKey } = known;
    const query = settledQuery(known, { domain, knownAt: knownAt === 'ever' ? undefined : knownAt });
    if (!query) return undefined;
    const condition = versionCondition(layout.table, knownAt === 'ever' ? { ...query, knownAt } : query);
    const rows = sql`select ${keyedVersionColumns}, ${ofKey} and ${condition}`;
    const found = await select(encodeKey(known, key), rows, { signal });
    if (!found) return undefined;
    if (query.knownAt) refuseEarlyKnowledge(layout, found.horizon, query.knownAt);
    return { layout, shape, selected: found.rows.map((fields) => readKeyedVersion(encodeFields(fields))) };
  });
}

/** A query for the domain and the technical time, unless the handle does not know that time to be settled. */
function settledQuery(
  known: KnownTable,
  options: Pick<ReadOptions, 'knownAt' | 'domain'>,
): (VersionQuery & { on?: string }) | undefined {
  const { name, timeZone } = known.layout.table;
  const knownAt = options.knownAt === undefined ? undefined : readKnownAt(options.knownAt, timeZone);
  if (knownAt && knownAt > settledBound(known.db, name)) return undefined;
  return { domain: domainFilter(known, options.domain), knownAt };
}
