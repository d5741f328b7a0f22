import { encodeFields, type Fragment, sql } from '@red/core';
import type { RecordPlace } from '../../model/records/privacy-records.js';

// What staged records and rejects have in common.

/** A line for COPY. A list becomes a Postgres array. */
export function recordLine(values: readonly (string | number | readonly string[] | undefined)[]): string {
  return encodeFields(
    values.map((value) =>
      Array.isArray(value) ? (sql`${value}`.values[0] as string) : (value?.toString() ?? null),
    ),
  );
}

export function isAt(places: readonly RecordPlace[]): Fragment {
  const [runs, lines] = [places.map(({ run }) => run), places.map(({ line }) => line)];
  return sql`(run, line) in (select * from unnest(${runs}::integer[], ${lines}::integer[]))`;
}
