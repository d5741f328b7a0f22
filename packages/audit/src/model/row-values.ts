import { type Codec, codecs, type TextRow } from '@red/core/internal';
import type { LiveColumn } from './match-columns.js';

/** A row of a tracked table, by column name. */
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

/** A value that the codec cannot read stays text, such as `infinity` or a value of the column's earlier type. */
function toValue(text: string | null | undefined, codec: Codec | undefined): unknown {
  if (typeof text !== 'string') return null;
  const stored = codec?.parse(text, { decimalMark: '.' });
  return typeof stored === 'string' ? codec?.toValue(stored) : text;
}

/** Decodes the columns `c0`, `c1` and so on. A history entry, which has a `step`, lacks the `virtual` columns. */
export function rowOf(columns: readonly LiveColumn[], texts: TextRow, virtual: readonly string[] = []): Row {
  const decode = ({ type, historyType }: LiveColumn, index: number): unknown =>
    toValue(texts[`c${index}`], codecOfType[type] ?? codecOfType[historyType]);
  const row = Object.fromEntries(columns.map((column, index) => [column.name, decode(column, index)]));
  if (texts.step !== null) for (const name of virtual) delete row[name];
  return row;
}
