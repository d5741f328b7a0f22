import type { ErrorCode, TextSource } from '@red/core';
import type { Advice } from '@red/core/internal';
import { sourceError } from './source-error.js';

/** A copy of this has every name as its own property, so that even `__proto__` can be assigned. */
export function emptyRow(header: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(header.map((name) => [name, null]));
}

/** The records of a source with a fixed header, as objects. */
export async function* objectsOf<Row>(
  source: TextSource,
  ragged: { code: ErrorCode; advice: string | Advice },
): AsyncGenerator<Row> {
  const { header, batches, fields } = await source.open();
  const empty = emptyRow(header);
  for await (const { bytes, starts, ends, lines } of batches) {
    for (const [index, line] of lines.entries()) {
      const values = fields(bytes.toString('utf8', starts[index], ends[index]));
      if (values.length !== header.length) {
        const problem = `the record has ${values.length} fields and the header has ${header.length}`;
        throw sourceError(ragged.code, { fileName: source.fileName, line }, problem, ragged.advice);
      }
      const row = { ...empty };
      header.forEach((name, column) => {
        row[name] = values[column] ?? null;
      });
      yield row as Row;
    }
  }
}
