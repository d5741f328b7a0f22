import { deserialize, serialize } from 'node:v8';
import type { ErrorCode, TextSource } from '@red/core';
import type { Advice, Extract, FileRange, RecordBatch } from '@red/core/internal';
import { rowMaker } from '../values/row-maker.js';
import { fileError } from './file-error.js';
import { KeptBytes } from './kept-bytes.js';

/** The records of a source with a fixed header, as objects. A wrong number of fields fails the read. */
export async function* objectsOf<Row>(
  source: Pick<TextSource, 'fileName' | 'open'>,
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

/** The same for a source whose header is complete only at its end. It is read to the end before the first object. */
export async function* objectsOfWhole<Row>(source: TextSource, code: ErrorCode): AsyncGenerator<Row> {
  const kept = new KeptBytes();
  const ranges: FileRange[] = [];
  async function* batches(): AsyncGenerator<RecordBatch> {
    for (const range of ranges) yield deserialize(kept.read(range));
  }
  async function open(): Promise<Extract> {
    const extract = await source.open();
    try {
      for await (const batch of extract.batches) ranges.push(kept.append(serialize(batch)));
    } finally {
      await extract.close();
    }
    return { ...extract, batches: batches() };
  }
  try {
    yield* objectsOf(
      { fileName: source.fileName, open },
      code,
      'Fix that line, or check the options of its format',
    );
  } finally {
    kept.close();
  }
}
