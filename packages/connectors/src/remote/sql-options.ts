import { z } from 'zod';
import { nameSchema, namesSchema, type RemoteOptions, remoteShape } from './remote-options.js';

export interface SqlOptions<Query> extends RemoteOptions {
  /** `'orders'` or `'sales.orders'`, spelled exactly; `['sales', 'a.b']` where a name has a dot. */
  readonly table?: string | readonly [schema: string, table: string] | undefined;
  /** One SELECT, instead of `table`. */
  readonly query?: Query | undefined;
  /** The columns to read. Unset, all. */
  readonly columns?: readonly string[] | undefined;
}

export const sqlShape = {
  ...remoteShape,
  table: z
    .preprocess(
      (given) => (typeof given === 'string' ? given.split('.') : given),
      z.array(nameSchema).min(1).max(2, 'expected table, schema.table or [schema, table]'),
    )
    .optional(),
  columns: namesSchema,
};

/** The query becomes a subquery, which cannot end in a semicolon. */
export const queryTextSchema = z
  .string()
  .trim()
  .min(1)
  .transform((text) => text.replace(/;$/, ''));

export const tableOrQuery = z.refine<{ table?: unknown; query?: unknown }>(
  ({ table, query }) => (table === undefined) !== (query === undefined),
  'expected either table or query',
);

export function sqlLabel(system: string, table: readonly string[] | undefined): string {
  return table ? `The ${system} table ${table.join('.')}` : `The ${system} query`;
}
