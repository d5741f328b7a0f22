import type { Column } from '@red/core';
import type { ChangeLogLoad } from '@red/core/internal';
import { ColumnDecoders, columnFor } from './column-decoders.js';
import type { DebeziumOptions } from './debezium-options.js';
import type { Decoder } from './decode-value.js';
import { type Change, isReservedField, messageText } from './event-records.js';
import { type Fields, hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';
import { placeholderTest } from './placeholder.js';
import { Refusal } from './refusal.js';
import { errorValue, Unreadable } from './unreadable.js';

const unavailableInNewRow =
  'is unavailable in an event that adds its row; in Postgres set REPLICA IDENTITY FULL, or let Debezium reselect the column';

const finerThanMicrosecond = /(?<=:\d\d\.\d{6})\d*[1-9]\d*/;

/** Decodes the row of an event: `after`, or for a deletion `before`. */
export class RowReader {
  readonly #isPlaceholder: (value: unknown) => boolean;
  readonly #decoders: ColumnDecoders;
  readonly #columns = new Map<string, Column | undefined>();

  constructor(
    options: DebeziumOptions,
    private readonly load: ChangeLogLoad | undefined,
  ) {
    this.#isPlaceholder = placeholderTest(options.placeholder);
    this.#decoders = new ColumnDecoders(options, load);
  }

  read({ payload: { op, before, after }, schema }: Message): Change['row'] {
    const image = op === 'd' ? before : after;
    if (!hasFields(image)) throw new Unreadable(`the event has no row in ${op === 'd' ? 'before' : 'after'}`);
    const decoderFor = this.#decoders.of(schema);
    const row: [string, unknown][] = [];
    for (const field of Object.keys(image)) {
      if (isReservedField(field)) throw new Unreadable(`the row has a column named ${field}`);
      // Beside the key, a deletion may have stand-ins such as 0.
      if (op === 'd' && this.load && !this.load.isTransformed && !this.#isInKey(field)) continue;
      const value = this.#isPlaceholder(image[field]) ? this.#earlier(before, field) : (image[field] ?? null);
      if (value !== undefined) row.push([field, this.#fitted(field, decoded(value, decoderFor(field)))]);
      else
        row.push([
          field,
          op === 'c' || op === 'r' ? errorValue('unavailable', unavailableInNewRow) : undefined,
        ]);
    }
    return row;
  }

  /** Equal for the rows of one key. Where the key is not known, all rows count as one. */
  keyText(row: Change['row']): string {
    let text = '';
    for (const [field, value] of row)
      if (this.#isInKey(field)) text += `${typeof value === 'object' ? messageText(value) : value}\0`;
    return text;
  }

  /** The key's fields in either image, as far as they can be read. With `mustFit`, all its fields must be columns. */
  keyOf({ payload: { before, after }, schema }: Message, mustFit: boolean): Change['row'] {
    const image = [after, before].find(hasFields) ?? {};
    const fields = Object.keys(image);
    if (mustFit && !fields.every((field) => this.#columnFor(field))) return [];
    try {
      const decoderFor = this.#decoders.of(schema);
      return fields
        .filter((field) => this.#isInKey(field))
        .map((field) => [field, decoded(image[field] ?? null, decoderFor(field))]);
    } catch (error) {
      if (error instanceof Unreadable || error instanceof Refusal) return [];
      throw error;
    }
  }

  /** Debezium splits a change of the source's key in two events. So this is true only if the table has another key. */
  changesKey({ op, before, after }: Fields): boolean {
    if (op !== 'u' || !hasFields(before) || !hasFields(after)) return false;
    return Object.keys(after).some((field) => {
      const old = this.#isInKey(field) ? this.#earlier(before, field) : undefined;
      return (
        old !== undefined &&
        !this.#isPlaceholder(after[field]) &&
        messageText(old) !== messageText(after[field])
      );
    });
  }

  #earlier(before: unknown, field: string): unknown {
    const value = hasFields(before) ? before[field] : undefined;
    return isFilled(value) && !this.#isPlaceholder(value) ? value : undefined;
  }

  /** A declared `precision` must not cut the times in a key, because two keys could become one. */
  #fitted(field: string, value: unknown): unknown {
    if (typeof value !== 'string' || this.#columnFor(field)?.type !== 'timestamp') return value;
    if (!this.#isInKey(field) || !finerThanMicrosecond.test(value)) return value;
    return errorValue(value, 'is finer than a microsecond; use a text column in the key');
  }

  #columnFor(field: string): Column | undefined {
    if (this.load && !this.#columns.has(field)) this.#columns.set(field, columnFor(this.load.table, field));
    return this.#columns.get(field);
  }

  #isInKey(field: string): boolean {
    const { load } = this;
    return load?.isTransformed === false && load.table.key.includes(this.#columnFor(field)?.name as string);
  }
}

/** Where `before` lacks a value, it has null or an empty one. An unavailable value is long, so it is never one of those. */
function isFilled(value: unknown): boolean {
  if (value === undefined || value === null || value === '' || value === '{}') return false;
  return !(Array.isArray(value) || hasFields(value)) || Object.keys(value).length > 0;
}

function decoded(value: unknown, decode: Decoder): unknown {
  if (value === null) return null;
  try {
    return decode(value);
  } catch (error) {
    if (error instanceof Unreadable) return errorValue(messageText(value), error.message);
    throw error;
  }
}
