import { identifier, sql } from '@red/core';
import { type ColumnBatch, decodeField, decodeFields, join } from '@red/core/internal';
import type { SourceColumn, SourceTable } from '../model/source-table.js';
import { relationOf, type Snapshot } from './snapshot.js';
import { sourceError } from './source-connection.js';
import { type Convert, surelyFits, textIn, withinLimit } from './source-values.js';

/** A source column, and the field of a record that it fills. */
export interface Field {
  readonly name: string;
  readonly column: SourceColumn;
  readonly convert: Convert | undefined;
}

const [tab, lineEnd] = [0x09, 0x0a];

/** Reads a table under a snapshot. The fields named in `blanks` are NULL. */
export async function* readRows(
  { connection }: Snapshot,
  table: SourceTable,
  fields: readonly Field[],
  blanks: readonly string[],
): AsyncGenerator<ColumnBatch> {
  const list = join(fields.map(({ column }) => identifier(column.name)));
  const converted = fields.flatMap(({ convert }, place) => (convert ? { convert, place } : []));
  try {
    for await (const chunk of await connection.copyOut(sql`select ${list} from ${relationOf(table)}`)) {
      const isLarge = chunk.length > surelyFits;
      let rows: unknown[][] = isLarge
        ? largeRows(chunk)
        : chunk.toString().slice(0, -1).split('\n').map(decodeFields);
      for (const { convert, place } of converted)
        for (const row of rows) if (typeof row[place] === 'string') row[place] = convert(row[place]);
      if (isLarge) rows = rows.map(withinLimit);
      const columns = [
        ...fields.map(({ name }, place) => [name, rows.map((row) => row[place])]),
        ...blanks.map((name) => [name, rows.map(() => null)]),
      ];
      yield { length: rows.length, columns: Object.fromEntries(columns) };
    }
  } catch (error) {
    throw sourceError(error);
  }
}

function largeRows(chunk: Buffer): unknown[][] {
  return split(chunk.subarray(0, -1), lineEnd).map((line) =>
    split(line, tab).map((bytes) => {
      const text = textIn(bytes, 0, bytes.length);
      return typeof text === 'string' ? decodeField(text) : text;
    }),
  );
}

function split(bytes: Buffer, separator: number): Buffer[] {
  const parts: Buffer[] = [];
  let start = 0;
  for (let end = bytes.indexOf(separator); end >= 0; start = end + 1, end = bytes.indexOf(separator, start))
    parts.push(bytes.subarray(start, end));
  return [...parts, bytes.subarray(start)];
}
