import { RedError } from '@red/core';
import type { Extract, RecordBatch, SplitFields } from '@red/core/internal';
import { fieldsAsJson } from './field-json.js';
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
  /** Set where the records are not as delivered, because they were objects or were transformed. */
  readonly original?: (text: string) => Delivered;
  /** A faster way to the `record` of `original`, from a record that is still bytes. */
  readonly originalAt?: (batch: RecordBatch, index: number) => string;
  /** Set where records were transformed. A ragged record's fields cannot be lined up afterwards, so that was done before. */
  readonly readings?: (text: string) => Readings | undefined;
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
> & {
  readonly checksum: string;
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
