import type { Database, KeyOf, Table } from '@red/core';
import { checkInput, signalOption, timestampToIso } from '@red/core/internal';
import { z } from 'zod';
import { domainOf } from '../model/table/domain-of.js';
import type { Given } from '../model/table/given.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { latestChange } from '../model/timeline/latest-change.js';
import { bsksOf } from './build-query.js';
import { withTable } from './with-table.js';

const optionsSchema = z.strictObject({ domain: z.string().optional(), signal: signalOption });

/**
 * The `knownAt` of the last run that changed a key, as a token for `ifUnchangedSince`. Take it before you read the row.
 * For a key without history it is a time before every run.
 *
 * @example const ifUnchangedSince = await lastChange(db, employee, { id: 'E1' });
 */
export async function lastChange<T extends Table>(
  db: Database,
  table: T,
  key: Given<KeyOf<T>>,
  options: { readonly domain?: string | undefined; readonly signal?: AbortSignal | undefined } = {},
): Promise<string> {
  const checked = checkInput(optionsSchema, options, 'The options of lastChange()');
  const last = await withTable(db, table, checked, async (scope) => {
    const { history, control } = scope.stores;
    const domain = domainOf(scope.layout.table, checked.domain);
    const [bsk] = await bsksOf(scope, [key]);
    if (bsk === undefined) return undefined;
    const [versions, reversals] = await Promise.all([
      history.select({ keys: [bsk], domain, knownAt: 'ever' }),
      control.list({ domain, reversalsAfter: neverKnown, touching: [bsk], last: 1 }),
    ]);
    return latestChange(versions, reversals);
  });
  return timestampToIso(last?.stamp ?? neverKnown);
}
