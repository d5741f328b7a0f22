import { RedError } from '@red/core';
import { indexOfByte, type RecordBatch } from '@red/core/internal';
import type { RecordOrigin } from '../model/records/record-origin.js';
import { asDelivered, type DeliveryExtract, type Received, sourceFailure, textOf } from './delivery.js';
import { fieldsByName } from './field-json.js';
import { ObjectRecords } from './object-records.js';
import { type Readings, realignFields } from './realign-fields.js';
import { BatchBuilder } from './spool.js';

type Transformed = object | Iterable<object> | AsyncIterable<object> | null;

/**
 * Gets a record's fields under their names in the source. It returns the record to load, several records as an array or
 * from a generator, or `null` to drop the record.
 */
// biome-ignore lint/suspicious/noExplicitAny: only the caller knows the source's fields.
export type Transform = (record: Record<string, any>) => Transformed | Promise<Transformed>;

export interface TransformOptions {
  readonly isPartial: boolean;
  /** True if no record may be kept as it was delivered, because it holds the items of child tables. */
  readonly hasChildren: boolean;
  /** In a replay, the lines of records that were stored as the transform had made them. */
  readonly transformedLines: ReadonlySet<number> | undefined;
}

/**
 * Transforms each record. The text of a result has three parts, separated by tabs: the new record, the delivered record and,
 * if that was ragged, its transformed readings.
 *
 * Where one record gives several, each stands alone: it is staged and rejected without the delivered record, which has the
 * others' values too. A run's lines are unique, so these are numbered on from the source's last line.
 */
export async function transformed(
  extract: DeliveryExtract,
  transform: Transform,
  { isPartial, hasChildren, transformedLines }: TransformOptions,
  add: (batch: RecordBatch) => Promise<void>,
): Promise<Received> {
  const { header } = extract;
  const records = new ObjectRecords(isPartial);
  const builder = new BatchBuilder();
  /** The line and the index of each record that is one of several. Until the last line is known, they count down from -1. */
  const origins: number[] = [];
  const counts = { read: 0, dropped: 0 };
  let lastLine = 0;

  /** What the transform makes of each way to line up a ragged record. It may well fail on shifted fields. */
  async function readingsOf(
    text: string,
    fields: readonly unknown[],
    line: number,
  ): Promise<Readings<string>> {
    async function transformAll(readings: Readings['shifted']): Promise<string[]> {
      const results: string[] = [];
      for (const reading of readings) {
        try {
          const made = await allOf(transform(fieldsByName(header, reading)), line);
          results.push(...(made.length > 0 ? made : [{}]).map((record) => records.textOf(record, line)));
        } catch {
          results.push(records.textOf({}, line));
        }
      }
      return results;
    }
    const { shifted, joined } = realignFields(text, fields, header.length, [...header.keys()]);
    return { shifted: await transformAll(shifted), joined: await transformAll(joined) };
  }

  for await (const batch of extract.batches) {
    for (const [index, line] of batch.lines.entries()) {
      const text = textOf(batch, index);
      const fields = extract.fields(text);
      counts.read++;
      lastLine = Math.max(lastLine, line);
      if (fields.length !== header.length) {
        const readings = await readingsOf(text, fields, line);
        if (builder.add(`${readings.shifted[0]}\t${JSON.stringify(text)}\t${JSON.stringify(readings)}`, line))
          await add(builder.takeBatch());
        continue;
      }
      const isTransformed = transformedLines?.has(line);
      let made: readonly unknown[];
      try {
        const given = fieldsByName(header, fields);
        const result = isTransformed ? given : transform(given);
        made = isOneRecord(result) ? [result] : await allOf(result, line);
      } catch (error) {
        // With its key unknown the record cannot just be rejected: a full delivery would end that key.
        throw sourceFailure(`The transform failed on line ${line}`, error);
      }
      if (made.length === 0) counts.dropped++;
      const isOneOfSeveral = made.length > 1 || (isTransformed && !hasChildren);
      const delivered = isOneOfSeveral || hasChildren ? '' : JSON.stringify(text);
      for (const [place, record] of made.entries()) {
        records.write(builder, record, line);
        const numbered = isOneOfSeveral ? -origins.push(line, place) / 2 : line;
        if (builder.add(`\t${delivered}\t`, numbered)) await add(builder.takeBatch());
      }
    }
  }
  await add(builder.takeBatch());

  function originOf(line: number): RecordOrigin | undefined {
    if (line <= lastLine) return hasChildren ? { line, index: 0 } : undefined;
    const at = 2 * (line - lastLine - 1);
    return { line: origins[at] as number, index: origins[at + 1] as number };
  }

  return {
    header: records.header,
    valueFormat: extract.valueFormat,
    dialect: 'transformed',
    checksum: extract.checksum(),
    detectsCutRecords: extract.detectsCutRecords,
    omitsEmpty: extract.omitsEmpty,
    transformed: counts,
    originOf,
    ...(origins.length > 0 && { renumber: (line: number) => (line < 0 ? lastLine - line : line) }),
    hasFinalLineEnd: () => extract.hasFinalLineEnd?.(),
    fields(text) {
      const fields = records.fields(text.slice(0, text.indexOf('\t')));
      return text.endsWith('\t') ? fields : [...fields, null];
    },
    finder() {
      const { found, find } = records.finder();
      const tab = 0x09;
      return {
        found,
        find: (block, start, end) =>
          block.bytes[end - 1] === tab && find(block, start, indexOfByte(block.view, tab, start, end)),
      };
    },
    readings(text) {
      if (text.endsWith('\t')) return undefined;
      const { shifted, joined }: Readings<string> = JSON.parse(text.split('\t')[2] as string);
      const split = (record: string): unknown[] => records.fields(record);
      return { shifted: shifted.map(split), joined: joined.map(split) };
    },
    original(text) {
      const [own, delivered] = text.split('\t') as [string, string];
      if (delivered !== '') return asDelivered(extract, JSON.parse(delivered));
      const record = records.asJson(own);
      return { record, fields: () => record };
    },
  };
}

function isOneRecord(result: unknown): boolean {
  if (typeof result !== 'object' || result === null) return false;
  const isPending = typeof (result as PromiseLike<unknown>).then === 'function';
  return !isPending && !(Symbol.iterator in result) && !(Symbol.asyncIterator in result);
}

/** Only `null` and an empty list drop a record. A function that forgets to return would otherwise drop them all. */
async function allOf(pending: Transformed | Promise<Transformed>, line: number): Promise<unknown[]> {
  const result = await pending;
  if (result === null) return [];
  if (typeof result !== 'object') {
    throw new RedError(
      'SOURCE_FAILED',
      `The transform returned ${result === undefined ? 'nothing' : 'no object'} for line ${line}. History is unchanged. ` +
        'Return the record, an array of records, or null to drop it.',
      { details: { line } },
    );
  }
  if (isOneRecord(result) || Array.isArray(result)) return [result].flat();
  const all: unknown[] = [];
  for await (const record of result as AsyncIterable<object>) all.push(record);
  return all;
}
