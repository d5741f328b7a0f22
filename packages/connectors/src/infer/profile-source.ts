import { RedError, type Source } from '@red/core';
import { foldName, limits, throwIfCancelled, type ValueFormat } from '@red/core/internal';
import { ColumnProfile } from './column-profile.js';

export interface ProfileOptions {
  /** The key's columns, by their names in the source. Unset, a key is looked for. */
  readonly key?: readonly string[] | undefined;
  /** Stops after this many records. Unset, all are read. */
  readonly maxRecords?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { readonly records: number }) => void) | undefined;
}

type Fields = ReadonlyMap<string, unknown>;

export interface SourceProfile {
  readonly records: number;
  readonly columns: ReadonlyMap<string, ColumnProfile>;
  /** The first records, among which a key is looked for. */
  readonly sample: readonly Fields[];
}

const maxSampleFields = 500_000;
const recordsPerReport = 10_000;

/** Reads a source, and finds its columns and their types. */
export async function profileSource(source: Source, options: ProfileOptions): Promise<SourceProfile> {
  const { maxRecords, signal, onProgress } = options;
  const columns = new Map<string, ColumnProfile>();
  const sample: Fields[] = [];
  let records = 0;

  function columnOf(name: string): ColumnProfile {
    if (!columns.has(name)) columns.set(name, new ColumnProfile());
    if (columns.size <= limits.columns) return columns.get(name) as ColumnProfile;
    throw new RedError('LIMIT_EXCEEDED', `The source has more than ${limits.columns} columns.`);
  }

  for await (const { fields, valueFormat } of recordsOf(source, options, columnOf)) {
    throwIfCancelled(signal);
    for (const [name, value] of fields) columnOf(name).add(value, valueFormat);
    if (sample.length * columns.size < maxSampleFields) sample.push(fields);
    if (++records === maxRecords) break;
    if (records % recordsPerReport === 0) onProgress?.({ records });
  }
  onProgress?.({ records });
  return { records, columns, sample };
}

/** `addColumn` gets the names in the header, so that a source without records still has columns. */
async function* recordsOf(
  source: Source,
  { key, signal }: ProfileOptions,
  addColumn: (name: string) => void,
): AsyncGenerator<{ fields: Fields; valueFormat: ValueFormat }> {
  const isObject = typeof source === 'object' && source !== null;
  if (isObject && 'repeatable' in source) {
    // The key's names show which row is the header, and which sheet holds the table.
    const expected = key && {
      isKnownName: (name: string) => key.some((part) => foldName(part) === foldName(name)),
      readsNumbers: false,
    };
    const extract = await source.open(signal, expected);
    const { header, valueFormat } = extract;
    try {
      for (const name of header) addColumn(name);
      for await (const { bytes, starts, ends } of extract.batches) {
        for (const [index, start] of starts.entries()) {
          const values = extract.fields(bytes.toString('utf8', start, ends[index]));
          // A load rejects a record with a wrong number of fields, so its values do not matter.
          if (values.length === header.length)
            yield { fields: new Map(header.map((name, column) => [name, values[column]])), valueFormat };
        }
      }
    } finally {
      await extract.close();
    }
    return;
  }

  const objects = isObject && 'since' in source ? source.since(undefined, signal) : source;
  if (!isObject || !(Symbol.iterator in objects || Symbol.asyncIterator in objects)) {
    const message = 'inferTable() takes a connector such as csv(path), or an iterable of objects.';
    throw new RedError('INVALID_OPTIONS', message);
  }
  for await (const record of objects) {
    yield { fields: new Map(Object.entries(record ?? {})), valueFormat: objects.valueFormat ?? {} };
  }
  for (const name of objects.header?.() ?? []) addColumn(name);
}
