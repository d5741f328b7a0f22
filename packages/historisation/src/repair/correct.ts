import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, invalidOptions, signalOption, timestampToIso } from '@red/core/internal';
import { runLabelsShape } from '@red/registry/internal';
import { z } from 'zod';
import { runEdit } from '../edit/run-edit.js';
import type { LoadResult } from '../load/finish/end-run.js';
import { momentOption, noteOption, valuesOption } from '../model/option-schemas.js';
import { checkTable } from '../model/table/check-table.js';
import { domainOf } from '../model/table/domain-of.js';
import type { Given } from '../model/table/given.js';
import { BusinessTime } from '../model/timeline/business-time.js';

/** What `correct` states about one key: a whole `row`, or with `remove` that it has none. */
export type Correction<T extends Table> = (
  | { readonly row: Partial<Given<RowOf<T>>>; readonly remove?: undefined }
  /** The key has no row in the interval. */
  | { readonly remove: Given<KeyOf<T>>; readonly row?: undefined }
) & {
  readonly from: string | Date;
  /** The end, exclusive. Without it the correction is a delta, which later deliveries replace. */
  readonly to?: string | Date | undefined;
  readonly reason: string;
  readonly author?: string | undefined;
  readonly domain?: string | undefined;
  readonly signal?: AbortSignal | undefined;
};

/**
 * States a key's whole row, or its absence, for a period. In that period it wins over all deliveries, later ones
 * included, until it is reversed. A correction that would have no effect is refused.
 *
 * @example await correct(db, customer, { row, from: '2026-02-03', to: '2026-02-10', reason: 'wrong balance' });
 */
export async function correct<T extends Table>(
  db: Database,
  table: T,
  correction: Correction<T>,
): Promise<LoadResult> {
  const values = valuesOption.optional();
  const schema = z
    .strictObject({
      row: values,
      remove: values,
      from: momentOption,
      to: momentOption.optional(),
      reason: noteOption,
      author: runLabelsShape.user,
      domain: z.string().optional(),
      signal: signalOption,
    })
    .refine(({ row, remove }) => !row !== !remove, 'expected either row or remove');
  const { row, remove, author, ...given } = checkInput(schema, correction, 'The correction');
  checkTable(table);
  if (Object.keys(row ?? remove ?? {}).length === 0)
    throw invalidOptions('The row of the correction is empty');
  const { id, group, date, stamp, counts } = await runEdit(db, {
    ...given,
    kind: row ? 'put' : 'remove',
    table,
    values: row ?? remove ?? {},
    domain: domainOf(table, given.domain),
    user: author,
    isCorrection: true,
  });
  const businessDate = new BusinessTime(table).show(date);
  return { id, group, status: 'done', businessDate, knownAt: timestampToIso(stamp), counts };
}
