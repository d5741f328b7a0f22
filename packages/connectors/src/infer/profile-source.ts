import { RedError, type Source, type ValueType } from '@red/core';
import { type ChangeLog, foldName, limits, throwIfCancelled, type ValueFormat } from '@red/core/internal';
import { ColumnProfile } from './column-profile.js';

export interface ProfileOptions {
  /** The key's columns, by their names in the source. Unset, a key is looked for. */
  readonly key?: readonly string[] | undefined;
  /** Keeps every column as text, except those that hold objects or arrays. */
  readonly asText?: boolean | undefined;
  /** Stops after this many records. Unset, all are read. */
  readonly maxRecords?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { readonly records: number }) => void) | undefined;
}

type Fields = ReadonlyMap<string, unknown>;

export interface SampleRecord {
  readonly fields: Fields;
  /** What an event of a change log does to its row. Any other record adds one. */
  readonly effect: 'adds' | 'changes' | 'deletes';
}

export interface SourceProfile {
  readonly isChangeLog: boolean;
  /** The key's columns, if the source names them. */
  readonly namedKey: readonly string[] | undefined;
  /** Without the deletions of a change log, which need not have a whole row. */
  readonly records: number;
  readonly columns: ReadonlyMap<string, ColumnProfile>;
  /** The first records, among which a key is looked for. */
  readonly sample: readonly SampleRecord[];
}

const maxSampleFields = 500_000;
const recordsPerReport = 10_000;

/** Reads a source, and finds its columns and their types. */
export async function profileSource(source: Source, options: ProfileOptions): Promise<SourceProfile> {
  const { maxRecords, signal, onProgress } = options;
  const columns = new Map<string, ColumnProfile>();
  const sample: SampleRecord[] = [];
  const log: ChangeLog | undefined = Object(source).changeLog;
  const controlFields = log ? [log.dateColumn, log.sequenceColumn, log.deleted.column].map(foldName) : [];
  const isColumn = (name: string): boolean => !controlFields.includes(foldName(name));
  let [records, deletions] = [0, 0];
  let namedKey: SourceProfile['namedKey'];
  let typeOf: SourceRecord['typeOf'];

  function columnOf(name: string): ColumnProfile {
    if (!columns.has(name)) columns.set(name, new ColumnProfile());
    if (columns.size <= limits.columns) return columns.get(name) as ColumnProfile;
    throw new RedError('LIMIT_EXCEEDED', `The source has more than ${limits.columns} columns.`);
  }

  for await (const record of recordsOf(source, options, (name) => isColumn(name) && columnOf(name))) {
    throwIfCancelled(signal);
    const isDeletion = log && String(record.fields.get(log.deleted.column)) === log.deleted.value;
    const effect = isDeletion ? 'deletes' : record.addsRow === false ? 'changes' : 'adds';
    // An event that leaves a value out still has the column.
    const fields: Fields = log
      ? new Map(
          [...record.fields].filter(([name]) => isColumn(name)).map(([name, value]) => [name, value ?? null]),
        )
      : record.fields;
    // A deletion may have stand-ins, which say nothing of the types.
    for (const [name, value] of fields)
      columnOf(name).add(isDeletion ? undefined : value, record.valueFormat);
    typeOf = record.typeOf;
    if (isDeletion) deletions++;
    namedKey ??= record.keyFields;
    if (sample.length * columns.size < maxSampleFields) sample.push({ fields, effect });
    if (++records === maxRecords) break;
    if (records % recordsPerReport === 0) onProgress?.({ records });
  }
  onProgress?.({ records });
  if (!options.asText) for (const [name, column] of columns) column.declared = typeOf?.(name);
  return { isChangeLog: log !== undefined, namedKey, records: records - deletions, columns, sample };
}

interface SourceRecord {
  readonly fields: Fields;
  readonly valueFormat: ValueFormat;
  readonly typeOf?: ((field: string) => ValueType | undefined) | undefined;
  readonly addsRow?: boolean | undefined;
  readonly keyFields?: readonly string[] | undefined;
}

/** `addColumn` gets the names in the header, so that a source without records still has columns. */
async function* recordsOf(
  source: Source,
  { key, signal }: ProfileOptions,
  addColumn: (name: string) => void,
): AsyncGenerator<SourceRecord> {
  const isObject = typeof source === 'object' && source !== null;
  if (isObject && 'repeatable' in source) {
    // The key's names show which row is the header, and which sheet holds the table.
    const expected = key && {
      isKnownName: (name: string) => key.some((part) => foldName(part) === foldName(name)),
      readsNumbers: false,
    };
    const extract = await source.open(signal, expected);
    const { header, valueFormat } = extract;
    const typeOf = extract.typeOf?.bind(extract);
    try {
      for (const name of header) addColumn(name);
      for await (const { bytes, starts, ends } of extract.batches) {
        for (const [index, start] of starts.entries()) {
          const text = bytes.toString('utf8', start, ends[index]);
          const values = extract.fields(text);
          // A load rejects a record with a wrong number of fields, so its values do not matter.
          if (values.length !== header.length) continue;
          const fields = new Map(header.map((name, column) => [name, values[column]]));
          yield {
            fields,
            valueFormat,
            typeOf,
            addsRow: extract.addsRow?.(text),
            keyFields: extract.keyFields?.(),
          };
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
