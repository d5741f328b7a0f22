import { FieldReader } from '../store/postgres/copy-lines.js';
import { readPlace } from '../store/postgres/history-lines.js';
import { buildQuery } from './build-query.js';
import { settledStamp, stampForOneStatement } from './known-at.js';
import type { ReadOptions } from './read-options.js';
import { type RowShape, showRow } from './row-shape.js';
import { fusedQuery, type Place } from './select-versions.js';
import type { ReadScope } from './with-table.js';

export type Row = Record<string, unknown>;

/** Turns a part of a read's result into rows. Parts must be given in order. */
export type PartDecoder = (lines: readonly string[]) => Row[];

/** Runs a read as one statement. `take` gets its result in parts, and may put off decoding them. */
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
  const placed = fused || withDomain;
  const decode: PartDecoder = placed
    ? placedDecoder(scope.shape, options, entities?.stands)
    : (lines) => lines.map((line) => scope.shape.row(line));
  await scope.stores.history.selectRows(entities?.query ?? query, placed, (lines) => take(lines, decode));
}

/** For lines that start with `bsk` and the domain. */
export function placedDecoder(
  shape: RowShape,
  options: Pick<ReadOptions, 'limit' | 'withDomain'>,
  stands: (place: Place) => boolean = () => true,
): PartDecoder {
  let left = options.limit ?? Number.POSITIVE_INFINITY;
  return (lines) => {
    const rows: Row[] = [];
    for (const line of lines) {
      const fields = new FieldReader(line);
      const place = readPlace(fields);
      if (stands(place) && left-- > 0) rows.push(showRow(shape, fields.rest(), place.domain, options));
    }
    return rows;
  };
}
