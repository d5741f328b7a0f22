import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, invalidOptions, signalOption } from '@red/core/internal';
import { z } from 'zod';
import type { LoadResult } from '../load/finish/end-run.js';
import { runLoads } from '../load/load.js';
import type { LoadPlan } from '../load/plan/load-plan.js';
import { planForToday } from '../load/plan/plan-for-today.js';
import { momentOption, noteOption } from '../model/option-schemas.js';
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
  const values = z.record(z.string(), z.unknown()).optional();
  const schema = z
    .strictObject({
      row: values,
      remove: values,
      from: momentOption,
      to: momentOption.optional(),
      reason: noteOption,
      author: z.string().optional(),
      domain: z.string().optional(),
      signal: signalOption,
    })
    .refine(({ row, remove }) => !row !== !remove, 'expected either row or remove');
  const given = checkInput(schema, correction, 'The correction');
  const { row, remove, reason, author, domain, signal } = given;

  const plan = await planForToday(db, table, [], { mode: 'delta', domain, user: author, signal });
  const time = new BusinessTime(table);
  const from = time.option('from', given.from);
  const to = given.to === undefined ? time.openEnd : time.option('to', given.to, true);
  if (to <= from) throw invalidOptions('A correction must end after it starts');

  // A row from `read` has NULL in the columns that its domain does not deliver. Leave those out.
  const delivered = table.domains.find(({ name }) => name === plan.domain)?.columns?.map(({ name }) => name);
  const fields = Object.entries(row ?? remove ?? {}).filter(
    ([name, value]) => value !== null || !delivered || delivered.includes(name) || table.key.includes(name),
  );
  if (fields.length === 0) throw invalidOptions('The row of the correction is empty');

  const bounded = to !== time.openEnd;
  const interval = bounded ? { from, to } : time.covered(from);
  const correcting: LoadPlan = {
    ...plan,
    source: [Object.fromEntries(fields)],
    subject: `The correction of table "${table.name}"`,
    mode: bounded ? 'correction' : 'delta',
    // Rows with their own validity rank by the day of their delivery.
    date: table.validity && !bounded ? plan.date : from,
    correction: { interval, removes: remove !== undefined, reason },
  };
  const [result] = await runLoads(db, [correcting], signal);
  return result as LoadResult;
}
