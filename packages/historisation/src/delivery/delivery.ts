import { RedError } from '@red/core';
import type { Extract, RecordBatch, SplitFields } from '@red/core/internal';
import type { RecordOrigin } from '../model/records/record-origin.js';
import { fieldsAsJson } from './field-json.js';
import type { Problem } from './parsed-record.js';
import type { Readings } from './realign-fields.js';

/** A record as the source gave it, which is how staging and the error table keep it. */
export interface Delivered {
  readonly record: string;
  /** A JSON object. */
  fields(): string;
}

export interface DeliveryExtract extends Extract {
  readonly finder?: SplitFields['finder'] | undefined;
  /** True if the records of a key are in one batch, as a rule. */
  readonly groupedByKey?: boolean | undefined;
  /** True if the `dateOrders` of its `valueFormat` are those of its first records only. */
  readonly hasSampledOrders?: boolean;
  /** Set where the records are not as delivered, because they were objects or were transformed. */
  readonly original?: (text: string) => Delivered;
  /** A faster way to the `record` of `original`, from a record that is still bytes. */
  readonly originalAt?: (batch: RecordBatch, index: number) => string;
  /** Set where records were transformed. A ragged record's fields cannot be lined up afterwards, so that was done before. */
  readonly readings?: (text: string) => Readings | undefined;
  /** True if the source leaves out what is empty, and gives a list of one value as that value. */
  readonly omitsEmpty?: boolean | undefined;
  /** Set where records were transformed: how many the source had, and how many of those gave none. */
  readonly transformed?: { readonly read: number; readonly dropped: number };
  /** Gives something for a record that is staged and rejected as it was made, and not as it was delivered. */
  readonly originOf?: (line: number) => RecordOrigin | undefined;
  /** The items of a record's list for a child table. It gives nothing where a partial record lacks the list. */
  readonly itemsOf?: (text: string, list: number) => readonly unknown[] | Problem | undefined;
  /** Why a record is rejected, whatever its columns hold. */
  readonly problemOf?: (text: string) => Problem | undefined;
}

/** What is known of a source once its records have been copied. */
export type Received = Pick<
  DeliveryExtract,
  | 'header'
  | 'valueFormat'
  | 'dialect'
  | 'fields'
  | 'finder'
  | 'original'
  | 'originalAt'
  | 'readings'
  | 'hasFinalLineEnd'
  | 'detectsCutRecords'
  | 'omitsEmpty'
  | 'transformed'
  | 'originOf'
> & {
  readonly checksum: string;
  /** Set if some lines were given a provisional number. */
  readonly renumber?: (line: number) => number;
};

/** A source in the one form that a load reads: records of text, as often as it needs. */
export interface Delivery {
  open(): Promise<DeliveryExtract>;
  close(): Promise<void>;
}

export function asDelivered(extract: DeliveryExtract, text: string): Delivered {
  return (
    extract.original?.(text) ?? {
      record: text,
      fields: () => fieldsAsJson(extract.header, extract.fields(text)),
    }
  );
}

export function textOf({ bytes, starts, ends }: RecordBatch, index: number): string {
  return bytes.toString('utf8', starts[index], ends[index]);
}

/** Reads a delivery once more, and gives its checksum. */
export async function readAgain(delivery: Delivery, visit?: (batch: RecordBatch) => void): Promise<string> {
  const extract = await delivery.open();
  try {
    for await (const batch of extract.batches) visit?.(batch);
    return extract.checksum();
  } finally {
    await extract.close();
  }
}

/** Another program's message may quote a row, so it stays in the cause and out of the run log. */
export function sourceFailure(what: string, error: unknown): RedError {
  if (error instanceof RedError) return error;
  return new RedError('SOURCE_FAILED', `${what}; see the cause of this error. History is unchanged.`, {
    cause: error,
  });
}

/** Passes a source's items on, with its errors as `SOURCE_FAILED`. */
export async function* guarded<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
  try {
    yield* items;
  } catch (error) {
    throw sourceFailure('The source failed', error);
  }
}
