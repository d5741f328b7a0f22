import { ColumnDecoders, columnFor } from './column-decoders.js';
import type { DebeziumOptions } from './debezium-options.js';
import type { Decoder } from './decode-value.js';
import { type Change, isReservedField, messageText } from './event-records.js';
import { type Fields, hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';
import { placeholderTest } from './placeholder.js';
import { errorValue, Unreadable } from './unreadable.js';

const unavailableInNewRow =
  'is unavailable in an event that adds its row; in Postgres set REPLICA IDENTITY FULL, or let Debezium reselect the column';

/** Decodes the row of an event: `after`, or for a deletion `before`. */
export class RowReader {
  readonly #isPlaceholder: (value: unknown) => boolean;
  readonly #decoders: ColumnDecoders;
  readonly #inKey = new Map<string, boolean>();

  constructor(
    private readonly options: DebeziumOptions,
    isLoad: boolean,
  ) {
    this.#isPlaceholder = placeholderTest(options.placeholder);
    this.#decoders = new ColumnDecoders(options, isLoad);
  }

  read({ payload: { op, before, after }, schema }: Message): Change['row'] {
    const image = op === 'd' ? before : after;
    if (!hasFields(image)) throw new Unreadable(`the event has no row in ${op === 'd' ? 'before' : 'after'}`);
    const decoderFor = this.#decoders.of(schema);
    const row: [string, unknown][] = [];
    for (const field of Object.keys(image)) {
      if (isReservedField(field)) throw new Unreadable(`the row has a column named ${field}`);
      // Beside the key, a deletion may have stand-ins such as 0.
      if (op === 'd' && this.options.into && !this.#isInKey(field)) continue;
      const value = this.#isPlaceholder(image[field]) ? this.#earlier(before, field) : (image[field] ?? null);
      if (value !== undefined) row.push([field, decoded(value, decoderFor(field))]);
      else
        row.push([
          field,
          op === 'c' || op === 'r' ? errorValue('unavailable', unavailableInNewRow) : undefined,
        ]);
    }
    return row;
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

  #isInKey(field: string): boolean {
    const { into } = this.options;
    if (!into) return false;
    if (!this.#inKey.has(field))
      this.#inKey.set(field, into.key.includes(columnFor(into, field)?.name as string));
    return this.#inKey.get(field) as boolean;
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
