import { RedError, type Source, type TextSource } from '@red/core';
import { foldName, limits, throwIfCancelled, type ValueFormat } from '@red/core/internal';
import type { Expected } from '../tables/choose-header.js';
import { ColumnSurvey } from './column-survey.js';
import type { InferOptions } from './infer-table.js';

type Fields = ReadonlyMap<string, unknown>;

export interface Survey {
  readonly records: number;
  readonly columns: ReadonlyMap<string, ColumnSurvey>;
  /** The first records, among which a key is looked for. */
  readonly sample: readonly Fields[];
}

const sampleFields = 500_000;
const recordsPerReport = 10_000;

export async function surveySource(
  source: Source,
  { key, maxRecords, signal, onProgress }: InferOptions,
): Promise<Survey> {
  const columns = new Map<string, ColumnSurvey>();
  const sample: Fields[] = [];
  let records = 0;

  function columnOf(name: string): ColumnSurvey {
    let column = columns.get(name);
    if (!column) {
      if (columns.size === limits.columns)
        throw new RedError('LIMIT_EXCEEDED', `The source has more than ${limits.columns} columns.`);
      column = new ColumnSurvey();
      columns.set(name, column);
    }
    return column;
  }

  // The names of the key show which row is the header, and which sheet holds the table.
  const expected = key && {
    isKnownName: (name: string) => key.some((part) => foldName(part) === foldName(name)),
    readsNumbers: false,
  };
  for await (const { fields, valueFormat } of recordsOf(source, signal, columnOf, expected)) {
    throwIfCancelled(signal);
    for (const [name, value] of fields) columnOf(name).add(value, valueFormat);
    if (sample.length * columns.size < sampleFields) sample.push(fields);
    if (++records === maxRecords) break;
    if (records % recordsPerReport === 0) onProgress?.({ records });
  }
  onProgress?.({ records });
  return { records, columns, sample };
}

async function* recordsOf(
  source: Source,
  signal: AbortSignal | undefined,
  announce: (name: string) => void,
  expected: Expected | undefined,
): AsyncGenerator<{ fields: Fields; valueFormat: ValueFormat }> {
  const isObject = typeof source === 'object' && source !== null;
  if (isObject && 'repeatable' in source) return yield* textRecords(source, signal, announce, expected);
  const objects = isObject && 'since' in source ? source.since(undefined, signal) : source;
  if (!isObject || !(Symbol.iterator in objects || Symbol.asyncIterator in objects)) {
    throw new RedError(
      'INVALID_OPTIONS',
      'inferTable() takes a connector such as csv(path), or an iterable of objects.',
    );
  }
  for await (const record of objects) {
    yield { fields: new Map(Object.entries(record ?? {})), valueFormat: objects.valueFormat ?? {} };
  }
  for (const name of objects.header?.() ?? []) announce(name);
}

async function* textRecords(
  source: TextSource,
  signal: AbortSignal | undefined,
  announce: (name: string) => void,
  expected: Expected | undefined,
): AsyncGenerator<{ fields: Fields; valueFormat: ValueFormat }> {
  const extract = await source.open(signal, expected);
  const { header, valueFormat } = extract;
  try {
    for (const name of header) announce(name);
    for await (const { bytes, starts, ends } of extract.batches) {
      for (const [index, start] of starts.entries()) {
        const values = extract.fields(bytes.toString('utf8', start, ends[index]));
        // A load rejects a ragged record, whatever its values are.
        if (values.length === header.length)
          yield { fields: new Map(header.map((name, column) => [name, values[column]])), valueFormat };
      }
    }
  } finally {
    await extract.close();
  }
}
