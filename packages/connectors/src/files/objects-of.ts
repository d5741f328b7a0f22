import type { ErrorCode, TextSource } from '@red/core';
import type { Advice } from '@red/core/internal';
import { rowMaker } from '../values/row-maker.js';
import { fileError } from './file-error.js';

/** The records of a source with a fixed header, as objects. A wrong number of fields fails the read. */
export async function* objectsOf<Row>(
  source: TextSource,
  code: ErrorCode,
  advice: string | Advice,
): AsyncGenerator<Row> {
  const { header, batches, fields } = await source.open();
  const makeRow = rowMaker(header);
  for await (const { bytes, starts, ends, lines } of batches) {
    for (const [index, line] of lines.entries()) {
      const values = fields(bytes.toString('utf8', starts[index], ends[index]));
      if (values.length !== header.length) {
        const problem = `the record has ${values.length} fields and the header has ${header.length}`;
        throw fileError(code, { fileName: source.fileName, line }, problem, advice);
      }
      yield makeRow((column) => values[column]) as Row;
    }
  }
}
