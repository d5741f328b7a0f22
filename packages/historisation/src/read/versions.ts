import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, compareText, invalidOptions, signalOption, timestampToIso } from '@red/core/internal';
import { z } from 'zod';
import { type CheckedReader, type Reader, readerIn } from '../model/access/reader.js';
import type { Nullable } from '../model/access/visible-row.js';
import { momentOption } from '../model/option-schemas.js';
import { Entities } from '../model/records/entities.js';
import type { Given } from '../model/table/given.js';
import { byStart } from '../model/timeline/timeline.js';
import { bsksOf, domainFilter, encodeKey } from './build-query.js';
import { stampForOneStatement } from './known-at.js';
import { type KeyVersions, versionsOfOneKey } from './read-one-key.js';
import { versionSource } from './secured/seen-versions.js';
import { type ReadScope, withTable } from './with-table.js';

/** A row with its periods of business and technical time. They exclude their end, and an open end is 9999-12-31. */
export interface RowVersion<T extends Table = Table, Row = RowOf<T>> {
  readonly row: Row;
  readonly bsk: number;
  readonly domain: string;
  readonly from: string;
  readonly to: string;
  readonly knownFrom: string;
  readonly knownTo: string;
  readonly openedRun: number;
  readonly closedRun: number | undefined;
  /** The run and the line that delivered these values. `openedRun` differs if a later run shortened the period. */
  readonly statedRun: number;
  readonly statedLine: number | undefined;
}

/** Which versions `versions` lists. */
export interface VersionOptions {
  /** The versions as known at this technical time. With `'ever'`, all versions, closed ones included. */
  readonly knownAt?: string | Date | 'ever' | undefined;
  readonly domain?: string | undefined;
  /** Includes the other keys of the key's entity. */
  readonly fused?: boolean | undefined;
  /** Only the versions and values that this reader sees. It does not go with `fused`. */
  readonly reader?: Reader;
  readonly signal?: AbortSignal | undefined;
}

const optionsSchema = z.strictObject({
  knownAt: momentOption.optional(),
  domain: z.string().optional(),
  fused: z.boolean().optional(),
  reader: z.unknown().optional(),
  signal: signalOption,
});

/** The versions of one key, in order of domain, business time and technical time. */
export function versions<T extends Table>(
  db: Database,
  table: T,
  key: Given<KeyOf<T>>,
  options: VersionOptions & { readonly reader: Reader },
): Promise<RowVersion<T, Nullable<RowOf<T>>>[]>;
export function versions<T extends Table>(
  db: Database,
  table: T,
  key: Given<KeyOf<T>>,
  options?: VersionOptions,
): Promise<RowVersion<T>[]>;
export async function versions<T extends Table>(
  db: Database,
  table: T,
  key: Given<KeyOf<T>>,
  options: VersionOptions = {},
): Promise<RowVersion<T>[]> {
  const checked = checkInput(optionsSchema, options, 'The options of versions');
  const reader = readerIn(options);
  if (reader && checked.fused)
    throw invalidOptions('A reader sees no fusions, so `reader` does not go with `fused`');
  const found =
    (checked.fused || reader ? undefined : await versionsOfOneKey(db, table, key, checked)) ??
    (await withTable(db, table, checked, (scope) => selectVersions(scope, key, checked, reader)));
  if (!found) return [];
  const { selected, shape, layout } = found;
  return selected
    .sort(
      (a, b) =>
        compareText(a.domain, b.domain) ||
        byStart(a, b) ||
        compareText(a.knownFrom, b.knownFrom) ||
        a.bsk - b.bsk,
    )
    .map((version) =>
      Object.assign(version, {
        row: shape.row(version.row),
        from: layout.time.show(version.from),
        to: layout.time.show(version.to),
        knownFrom: timestampToIso(version.knownFrom),
        knownTo: timestampToIso(version.knownTo),
      }),
    );
}

/** The stored versions of one key, or those that the reader sees. */
export async function selectVersions(
  scope: ReadScope,
  key: object,
  { knownAt: given, domain, fused }: Omit<VersionOptions, 'reader'>,
  reader: CheckedReader | undefined,
): Promise<KeyVersions | undefined> {
  const { stores, shape, layout } = scope;
  const stamp = given === 'ever' ? undefined : await stampForOneStatement(scope, given);
  const [bsk] = await bsksOf(scope, [key]);
  if (bsk === undefined) return undefined;
  const keys = fused ? new Entities(await stores.fusions.list(stamp)).membersOf(bsk) : [bsk];
  const knownAt = given === 'ever' ? given : stamp;
  const source = await versionSource(scope, reader);
  const found = await source.select({ keys, domain: domainFilter(scope, domain), knownAt });
  // A version in which the reader cannot see the key must not show that it has this one.
  const wanted = encodeKey(scope, key);
  const selected = reader ? found.filter(({ row }) => layout.keyOf(row.split('\t')) === wanted) : found;
  return { selected, shape, layout };
}
