import { inspect } from 'node:util';
import { expect } from 'vitest';

export async function rowsOf(source) {
  const rows = [];
  for await (const row of source) rows.push(row);
  return rows;
}

/** One reading of an incremental source: the sorted values of a column, and the cursor after it. */
export async function readSince(source, cursor, column = 'id') {
  const reading = source.since(cursor);
  const rows = await rowsOf(reading);
  return { ids: rows.map((row) => row[column]).sort(), cursor: reading.cursor() };
}

/** The error of a reading, once it is sure that nothing in it holds the word that tests use for secrets. */
export async function failureOf(source) {
  const error = await rowsOf(source).then(
    () => expect.unreachable('the reading should fail'),
    (thrown) => thrown,
  );
  expect(inspect(error, { depth: null })).not.toMatch(/s3cret/i);
  return error;
}
