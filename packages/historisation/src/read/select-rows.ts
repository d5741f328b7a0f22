import { FieldReader } from '../store/postgres/copy-lines.js';
import { readPlace } from '../store/postgres/history-lines.js';
import { buildQuery } from './build-query.js';
import { fusedQuery, type KeyInDomain } from './fused-query.js';
import { settledStamp, stampForOneStatement } from './known-at.js';
import type { ReadOptions } from './read-options.js';
import { type RowShape, showRow } from './row-shape.js';
import type { ReadScope } from './with-table.js';

export type Row = Record<string, unknown>;

/** Turns a part of a read's result into rows. Parts must be given in order. */
export type PartDecoder = (lines: readonly string[]) => Row[];

/** Runs a read as one statement. `take` gets the result in parts, and may decode them later. */
export async function selectRows(
  scope: ReadScope,
  options: ReadOptions,
  take: (lines: string[], decode: PartDecoder) => void,
): Promise<void> {
  const { knownAt, fused, withDomain = false } = options;
  const query = {
    ...(await buildQuery(scope, options)),
    knownAt: await (fused ? settledStamp : stampForOneStatement)(scope, knownAt),
  };
  const entities = fused ? await fusedQuery(scope, query) : undefined;
  const withKey = fused || withDomain;
  const decode: PartDecoder = withKey
    ? keyedDecoder(scope.shape, options, entities?.represents)
    : (lines) => lines.map((line) => scope.shape.row(line));
  await scope.stores.history.selectRows(entities?.query ?? query, withKey, (lines) => take(lines, decode));
}

/** A decoder for lines that start with `bsk` and the domain. */
export function keyedDecoder(
  shape: RowShape,
  options: Pick<ReadOptions, 'limit' | 'withDomain'>,
  represents: (key: KeyInDomain) => boolean = () => true,
): PartDecoder {
  let left = options.limit ?? Number.POSITIVE_INFINITY;
  return (lines) => {
    const rows: Row[] = [];
    for (const line of lines) {
      const fields = new FieldReader(line);
      const key = readPlace(fields);
      if (represents(key) && left-- > 0) rows.push(showRow(shape, fields.rest(), key.domain, options));
    }
    return rows;
  };
}
