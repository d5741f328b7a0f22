import { z } from 'zod';
import { type TextFileOptions, textFileOptionsShape } from '../files/file-options.js';
import { declaredDecoder } from './decode-value.js';

/** The options of `debezium`. */
export interface DebeziumOptions extends Omit<TextFileOptions, 'dateFormat' | 'decimalMark' | 'nullMarker'> {
  /** The source's table, such as `orders` or `public.orders`, if the events are of several. A list merges tables. */
  readonly table?: string | readonly string[] | undefined;
  /** For events without a schema: how each field is encoded, such as `Decimal(2)`, `MicroTimestamp` or `plain`. */
  readonly encodings?: Readonly<Record<string, string>> | undefined;
  /** The connector's `unavailable.value.placeholder`. `__debezium_unavailable_value` unless set. */
  readonly placeholder?: string | undefined;
}

export type CheckedOptions = DebeziumOptions & { readonly maxDecompressedBytes: number };

const name = z.string().min(1);
const encoding = z
  .string()
  .refine(declaredDecoder, 'expected an encoding such as Decimal(2), Date, MicroTimestamp, bytes or plain');

export const debeziumOptionsSchema: z.ZodType<CheckedOptions> = z
  .strictObject({
    ...textFileOptionsShape,
    table: z.union([name, z.array(name).min(1)]).optional(),
    encodings: z.record(z.string(), encoding).optional(),
    placeholder: name
      .regex(/^(?!hex:)|^hex:(?:[\da-f]{2})+$/i, 'expected pairs of digits after hex:')
      .optional(),
  })
  .omit({ dateFormat: true, decimalMark: true, nullMarker: true });
