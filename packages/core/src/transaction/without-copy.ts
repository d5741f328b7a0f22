import { type Fragment, join, sql } from '../sql/fragment.js';
import { decodeFields, encodeFields } from '../values/fields.js';

/** Postgres takes at most 65,535 parameters in a statement. */
const maxParameters = 30_000;

/** The INSERT statements that store what a COPY of these lines would. Each line has its line end. */
export function insertsOfLines(target: Fragment, lines: string): Fragment[] {
  const rows = lines.split('\n').slice(0, -1).map(decodeFields);
  const perStatement = Math.floor(maxParameters / (rows[0]?.length ?? 1));
  const inserts: Fragment[] = [];
  for (let start = 0; start < rows.length; start += perStatement) {
    const lists = rows.slice(start, start + perStatement).map((fields) => sql`(${join(fields)})`);
    inserts.push(sql`insert into ${target} values ${join(lists)}`);
  }
  return inserts;
}

/** The text that a COPY of these rows would give. */
export function linesOfRows(rows: readonly (readonly (string | null)[])[]): Buffer {
  return Buffer.from(rows.map((fields) => `${encodeFields(fields)}\n`).join(''));
}
