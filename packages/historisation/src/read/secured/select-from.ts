import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import type { VersionQuery } from '../../model/records/version-query.js';
import { forEachPart } from '../../store/postgres/copy-lines.js';
import { versionClauses } from '../../store/postgres/version-select.js';
import type { ReadOptions } from '../read-options.js';
import { keyedDecoder, type Row } from '../select-rows.js';
import type { ReadScope } from '../with-table.js';

/** Applies a read's filters, order and limit to a query with `bsk`, the domain and the table's columns. */
export async function selectFrom(
  tx: SqlTransaction,
  { layout: { table }, shape }: Pick<ReadScope, 'layout' | 'shape'>,
  seen: Fragment,
  filter: VersionQuery,
  options: Pick<ReadOptions, 'withDomain'> = {},
): Promise<Row[]> {
  const list = join(table.columns.map(({ name }) => identifier(name)));
  const clauses = versionClauses(table, { ...filter, knownAt: 'ever' });
  const decode = keyedDecoder(shape, options);
  const parts: Row[][] = [];
  const select = sql`select bsk, bdomain, ${list} from (${seen}) seen ${clauses}`;
  await forEachPart(tx, select, (lines) => parts.push(decode(lines)));
  return parts.flat();
}
