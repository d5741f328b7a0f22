import { RedError, type Source, type TextSource, type ValueType } from '@red/core';
import { type ValueFormat, valueAtPath } from '@red/core/internal';
import { checkNames } from '../layout/check-header.js';

/** One record of any source. `values` is unset if it has too few or too many fields. */
export interface SourceRecord {
  readonly names: readonly string[];
  readonly values: readonly unknown[] | undefined;
  readonly valueFormat: ValueFormat;
  readonly addsRow?: boolean | undefined;
}

/** What a source knows after its last record. */
export interface SourceEnd {
  /** The names that it has even without records. */
  readonly header: readonly string[];
  readonly valueFormat: ValueFormat;
  readonly typeOf?: ((field: string) => ValueType | undefined) | undefined;
  readonly keyFields?: readonly string[] | undefined;
}

interface Reading {
  readonly signal: AbortSignal | undefined;
  readonly expected: Parameters<TextSource['open']>[1];
  /** Returns false to stop the reading. */
  take(record: SourceRecord): boolean;
}

/** The record with one more field for each path, such as `address.city`, that leads to a value in it. */
export function withPaths(record: SourceRecord, paths: readonly string[]): SourceRecord {
  const { names, values } = record;
  if (paths.length === 0 || !values) return record;
  const fields = Object.fromEntries(names.map((name, index) => [name, values[index]]));
  const found = paths
    .filter((path) => !names.includes(path))
    .map((path) => {
      const dotted = path.replace(/\[(\d+)\]/g, '.$1');
      return { path, value: valueAtPath(fields, dotted, (parent) => (parent === null ? null : undefined)) };
    })
    .filter(({ value }) => value !== undefined);
  return {
    ...record,
    names: [...names, ...found.map(({ path }) => path)],
    values: [...values, ...found.map(({ value }) => value)],
  };
}

/** Reads a source as a load would. */
export async function readRecords(source: Source, reading: Reading): Promise<SourceEnd> {
  const isObject = typeof source === 'object' && source !== null;
  if (isObject && 'repeatable' in source) return readText(source, reading);

  const objects = isObject && 'since' in source ? source.since(undefined, reading.signal) : source;
  if (!isObject || !(Symbol.iterator in objects || Symbol.asyncIterator in objects)) {
    const message = 'inferTable() takes a connector such as csv(path), or an iterable of objects.';
    throw new RedError('INVALID_OPTIONS', message);
  }
  const plain = {};
  for await (const object of objects) {
    const [names, values] = [Object.keys(object ?? {}), Object.values(object ?? {})];
    if (!reading.take({ names, values, valueFormat: objects.valueFormat ?? plain })) break;
  }
  return { header: objects.header?.() ?? [], valueFormat: objects.valueFormat ?? plain };
}

async function readText(source: TextSource, { signal, expected, take }: Reading): Promise<SourceEnd> {
  const extract = await source.open(signal, expected);
  try {
    // A load may ignore a repeated name, but a table that has every column cannot.
    checkNames(extract.header, { fileName: source.fileName });
    reading: for await (const { bytes, starts, ends } of extract.batches) {
      for (const [index, start] of starts.entries()) {
        const text = bytes.toString('utf8', start, ends[index]);
        const fields = extract.fields(text);
        const { header: names, valueFormat } = extract;
        const values = fields.length === names.length ? fields : undefined;
        if (!take({ names, values, valueFormat, addsRow: extract.addsRow?.(text) })) break reading;
      }
    }
    const { header, valueFormat } = extract;
    return { header, valueFormat, typeOf: extract.typeOf?.bind(extract), keyFields: extract.keyFields?.() };
  } finally {
    await extract.close();
  }
}
