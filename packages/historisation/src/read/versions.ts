import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, compareText, signalOption, timestampToIso } from '@red/core/internal';
import { z } from 'zod';
import { momentOption } from '../model/option-schemas.js';
import { Entities } from '../model/records/entities.js';
import type { Given } from '../model/table/given.js';
import { byStart } from '../model/timeline/timeline.js';
import { bsksOf, domainFilter } from './build-query.js';
import { stampForOneStatement } from './known-at.js';
import { type KeyVersions, versionsOfOneKey } from './read-one-key.js';
import { type ReadScope, withTable } from './with-table.js';

/** A row with its periods of business and technical time. They exclude their end, and an open end is 9999-12-31. */
export interface RowVersion<T extends Table = Table> {
  readonly row: RowOf<T>;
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
  readonly signal?: AbortSignal | undefined;
}

const optionsSchema = z.strictObject({
  knownAt: momentOption.optional(),
  domain: z.string().optional(),
  fused: z.boolean().optional(),
  signal: signalOption,
});

/** The versions of one key, in order of domain, business time and technical time. */
export async function versions<T extends Table>(
  db: Database,
  table: T,
  key: Given<KeyOf<T>>,
  options: VersionOptions = {},
): Promise<RowVersion<T>[]> {
  const checked = checkInput(optionsSchema, options, 'The options of versions');
  const found =
    (checked.fused ? undefined : await versionsOfOneKey(db, table, key, checked)) ??
    (await withTable(db, table, checked, (scope) => selectVersions(scope, key, checked)));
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

async function selectVersions(
  scope: ReadScope,
  key: object,
  { knownAt: given, domain, fused }: VersionOptions,
): Promise<KeyVersions | undefined> {
  const { stores, shape, layout } = scope;
  const stamp = given === 'ever' ? undefined : await stampForOneStatement(scope, given);
  const [bsk] = await bsksOf(scope, [key]);
  if (bsk === undefined) return undefined;
  const keys = fused ? new Entities(await stores.fusions.list(stamp)).membersOf(bsk) : [bsk];
  const knownAt = given === 'ever' ? given : stamp;
  const selected = await stores.history.select({ keys, domain: domainFilter(scope, domain), knownAt });
  return { selected, shape, layout };
}
