import { type Fragment, sql } from '@red/core';
import { type Codec, checkInput, codecs, join, raw, type TextRow } from '@red/core/internal';
import { z } from 'zod';
import type { Entries } from './entries.js';

export type Row = Record<string, unknown>;

/** The values of a primary key, by column. */
export type Key = Readonly<Record<string, string | number | bigint | boolean | Date>>;

const codecOfType: Readonly<Record<string, Codec>> = {
  smallint: codecs.integer,
  integer: codecs.integer,
  real: codecs.double,
  'double precision': codecs.double,
  boolean: codecs.boolean,
  'timestamp with time zone': codecs.timestamp,
  json: codecs.json,
  jsonb: codecs.json,
};

/** Whatever RED has no value for, such as `infinity` or a value of the column's earlier type, stays text. */
function toValue(text: string | null | undefined, codec: Codec | undefined): unknown {
  if (typeof text !== 'string') return null;
  const stored = codec?.parse(text, { decimalMark: '.' });
  return typeof stored === 'string' ? codec?.toValue(stored) : text;
}

/** `texts` is an entry, which has a `step`, or a row of the table. Only the latter has the `virtual` columns. */
export function rowOf(
  { columns }: Pick<Entries, 'columns'>,
  texts: TextRow,
  virtual: readonly string[] = [],
): Row {
  const row = Object.fromEntries(
    columns.map(({ name, type, historyType }, index) => [
      name,
      toValue(texts[`c${index}`], codecOfType[type] ?? codecOfType[historyType]),
    ]),
  );
  if (texts.step !== null) for (const name of virtual) delete row[name];
  return row;
}

const keyPart = z.union([z.string(), z.number(), z.bigint(), z.boolean(), z.date()]);

/** The list of a key's values, to compare with `keyList`. */
export function keyValues({ key }: Entries, given: Key): Fragment {
  const schema = z.strictObject(Object.fromEntries(key.map(({ name }) => [name, keyPart])));
  const parts = checkInput(schema, given, 'The key');
  return join(
    key.map(({ name, historyType }) => {
      const part = parts[name] as Key[string];
      return sql`${part instanceof Date ? part.toISOString() : part}::${raw(historyType)}`;
    }),
  );
}
