import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, compareText, signalOption, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';
import { type CheckedReader, type Reader, readerIn } from '../model/access/reader.js';
import type { Nullable } from '../model/access/visible-row.js';
import { groupBy, inBatches } from '../model/batches.js';
import { momentOption } from '../model/option-schemas.js';
import type { Given } from '../model/table/given.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { mergePeriods } from '../model/timeline/merge-periods.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import { domainFilter } from './build-query.js';
import { keyInDomain } from './fused-rows.js';
import { settledStamp } from './known-at.js';
import { versionSource } from './secured/seen-versions.js';
import { selectVersions } from './versions.js';
import { type ReadScope, withTable } from './with-table.js';

/** A stretch of business time in which a key's chosen columns kept their values. An open end is 9999-12-31. */
export interface Period<Row = Record<string, unknown>> {
  /** The key and the chosen columns. */
  readonly row: Row;
  readonly domain: string;
  readonly from: string;
  /** The first moment after the period. */
  readonly to: string;
}

/** Which periods `periods` lists. */
export interface PeriodOptions<T extends Table = Table, Name extends keyof RowOf<T> = keyof RowOf<T>> {
  /** A period ends when one of these changes. With none, it lasts as long as the key has a row. */
  readonly columns: readonly Name[];
  /** Only the periods of this key. */
  readonly key?: Given<KeyOf<T>> | undefined;
  /** The periods as known at this technical time. Now, unless set. */
  readonly knownAt?: string | Date | undefined;
  /** Only the periods in this business domain. */
  readonly domain?: string | undefined;
  /** Only the rows and values that this reader sees. A change that they cannot see ends no period. */
  readonly reader?: Reader;
  /** Cancels the call. */
  readonly signal?: AbortSignal | undefined;
}

type Chosen<T extends Table, Name extends keyof RowOf<T>> = KeyOf<T> & Pick<RowOf<T>, Name>;

const optionsSchema = z.strictObject({
  columns: z.array(z.string()),
  key: z.custom<object>().optional(),
  knownAt: momentOption.optional(),
  domain: z.string().optional(),
  reader: z.unknown().optional(),
  signal: signalOption,
});

/**
 * The periods in which some columns kept their values, which gives the time that each key spent in a state. Keys come in
 * the order of their first arrival, and each key's periods by domain and start.
 *
 * @example await periods(db, ticket, { columns: ['status'] });
 */
export function periods<T extends Table, const Name extends keyof RowOf<T>>(
  db: Database,
  table: T,
  options: PeriodOptions<T, Name> & { readonly reader: Reader },
): Promise<Period<Nullable<Chosen<T, Name>>>[]>;
export function periods<T extends Table, const Name extends keyof RowOf<T>>(
  db: Database,
  table: T,
  options: PeriodOptions<T, Name>,
): Promise<Period<Chosen<T, Name>>[]>;
export async function periods(db: Database, table: Table, options: PeriodOptions): Promise<Period[]> {
  const checked = checkInput(optionsSchema, options, 'The options of periods');
  const reader = readerIn(options);
  const found = await withTable(db, table, checked, async (scope) => {
    const { layout, shape } = scope;
    const names = [...new Set([...shape.keyNames, ...checked.columns])];
    const compared = new Set(names.map((name) => layout.table.columns[shape.positionOf(name)]));
    const [isSame, chosen] = [layout.sameIn((column) => compared.has(column)), shape.only(names)];
    const listed: Period[] = [];
    for await (const versions of versionsInBatches(scope, checked, reader)) {
      versions.sort((left, right) => left.bsk - right.bsk || compareText(left.domain, right.domain));
      for (const ofKey of groupBy(versions, keyInDomain).values())
        for (const { row, domain, from, to } of mergePeriods(ofKey, isSame))
          listed.push({
            row: chosen.row(row),
            domain,
            from: layout.time.show(from),
            to: layout.time.show(to),
          });
    }
    return listed;
  });
  return found ?? [];
}

async function* versionsInBatches(
  scope: ReadScope,
  options: z.output<typeof optionsSchema>,
  reader: CheckedReader | undefined,
): AsyncGenerator<KeyedVersion[]> {
  if (options.key !== undefined) {
    yield (await selectVersions(scope, options.key, options, reader))?.selected ?? [];
    return;
  }
  const domain = domainFilter(scope, options.domain);
  const knownAt = await settledStamp(scope, options.knownAt);
  const source = await versionSource(scope, reader);
  const touched = source.isNarrow
    ? undefined
    : await scope.stores.control.touchedKeys({ domain, committedAfter: neverKnown });
  for (const keys of touched ? inBatches(keysIn(touched)) : [undefined]) {
    throwIfCancelled(options.signal);
    yield await source.select({ domain, keys, knownAt });
  }
}
