import type { Connection, Copying } from '../driver/driver.js';
import { BinaryRows, binaryHeader, binaryTrailer } from '../sql/binary-copy.js';
import { textsOfBinary } from '../sql/binary-texts.js';
import { type Fragment, join, raw, sql } from '../sql/fragment.js';
import { decodeFields, encodeFields } from '../values/fields.js';

type Fields = readonly (string | null)[];
type Select = (query: Fragment) => Promise<Fields[]>;

/** Postgres takes at most 65,535 parameters in a statement. */
const maxParameters = 30_000;

/** Does the work of COPY with INSERT and SELECT. A result is held in memory as a whole. */
export function withoutCopy(connection: Connection): Copying {
  async function select(query: Fragment): Promise<Fields[]> {
    const [rows] = await connection.query([{ ...query, asLists: true }]);
    return rows as unknown as Fields[];
  }

  return {
    async in(target, format, chunks) {
      const inserts = await insertsOfCopy(select, target, format, chunks);
      if (inserts.length > 0) await connection.query(inserts);
    },

    async out(query, format, take) {
      if (format === 'text') {
        const rows = await select(raw(query));
        if (rows.length > 0) take(linesOfRows(rows));
        return;
      }
      const records = await select(
        raw(`select pg_catalog.encode(pg_catalog.record_send(copied.*), 'hex') from (${query}) copied`),
      );
      const rows = records.map(([hex]) => rowOfRecord(Buffer.from(hex as string, 'hex')));
      take(Buffer.concat([binaryHeader, ...rows, binaryTrailer]));
    },
  };
}

/** `target` is a table's name, with or without a list of columns. */
async function columnTypes(select: Select, target: string, count: number): Promise<string[]> {
  const [, table, columns = '*'] = /^((?:"[^"]*"|[^"(])+)(?:\((.*)\))?$/s.exec(target.trim()) ?? [];
  const aliases = Array.from({ length: count }, (_, index) => `c${index}`);
  const typeOf = (alias: string): string =>
    `(select typname from pg_catalog.pg_type where oid = pg_catalog.pg_typeof(${alias}))`;
  const [types] = await select(
    raw(`select ${aliases.map(typeOf).join(', ')} from (select) one
           left join (select ${columns} from ${table} limit 0) blank (${aliases.join(', ')}) on true`),
  );
  return types as string[];
}

/** The statements that store what a COPY would. `select` is asked for the types of binary rows. */
export async function insertsOfCopy(
  select: Select,
  target: string,
  format: string,
  chunks: readonly Uint8Array[],
): Promise<Fragment[]> {
  const bytes = Buffer.concat(chunks);
  const width = format === 'text' ? 0 : bytes.readInt16BE(binaryHeader.length);
  if (width < 0) return [];
  const rows =
    format === 'text'
      ? bytes.toString().split('\n').slice(0, -1).map(decodeFields)
      : textsOfBinary(bytes, await columnTypes(select, target, width));
  return insertsOfRows(raw(target), rows);
}

export function linesOfRows(rows: readonly Fields[]): Buffer {
  return Buffer.from(rows.map((fields) => `${encodeFields(fields)}\n`).join(''));
}

export function insertsOfRows(target: Fragment, rows: readonly Fields[]): Fragment[] {
  const perStatement = Math.floor(maxParameters / (rows[0]?.length ?? 1));
  const inserts: Fragment[] = [];
  for (let start = 0; start < rows.length; start += perStatement) {
    const lists = rows.slice(start, start + perStatement).map((fields) => sql`(${join(fields)})`);
    inserts.push(sql`insert into ${target} overriding system value values ${join(lists)}`);
  }
  return inserts;
}

/** A binary record is like a row of COPY, but its count is wider and each field has the oid of its type before it. */
function rowOfRecord(record: Buffer): Buffer {
  const row = new BinaryRows(record.length).row(record.readInt32BE());
  for (let position = 4; position < record.length; ) {
    const length = record.readInt32BE(position + 4);
    position += 8 + Math.max(length, 0);
    if (length < 0) row.null();
    else row.bytea(record.subarray(position - length, position));
  }
  return row.content;
}
