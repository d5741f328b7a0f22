import { randomUUID } from 'node:crypto';
import { type Fragment, identifier, join, raw, sql, type TextRow } from '@red/core';
import { unfitCursor } from '../remote/cursor-tracker.js';
import { positionText } from '../remote/position.js';
import type { Reading } from '../remote/remote-source.js';
import { type Row, rowMaker } from '../remote/rows.js';
import { openSession, type Session } from './open-session.js';
import type { PostgresTarget } from './postgres-target.js';

interface Selection {
  readonly subject: string;
  readonly query: Fragment;
  readonly cursorColumn: string | undefined;
}

const wholeNumberType = /^(?:smallint|integer|bigint)$/;
const otherCursorType = /^(?:numeric|double precision|date|timestamp with(?:out)? time zone)$/;
const fetchCharacters = 2 ** 20;
const mostRowsInFetch = 5_000;

export async function* fetchRows(
  target: PostgresTarget,
  selection: Selection,
  reading: Reading,
): AsyncGenerator<Row[]> {
  const session = await openSession(target, reading.signal);
  const cursor = identifier(`red_${randomUUID()}`);
  try {
    const header = await columnNames(session, selection.query);
    reading.setHeader(header);
    const aliases = header.map((_, index) => `c${index}`);
    const select = await selectOf(session, selection, header, aliases, reading);
    const hold = raw(session.holdsCursors ? 'with hold' : '');
    await session.query(sql`declare ${cursor} no scroll cursor ${hold} for ${select}`);

    const makeRow = rowMaker(header);
    for (let count = 10; ; ) {
      const rows = await session.query(sql`fetch ${raw(String(count))} from ${cursor}`);
      yield rows.map((row) => makeRow((index) => row[aliases[index] as string]));
      if (rows.length < count) return;
      count = nextCount(rows, aliases);
    }
  } finally {
    // There is none to close if the declaration failed.
    if (session.holdsCursors) await session.query(sql`close ${cursor}`).catch(() => {});
    await session.end();
  }
}

/** One row of NULLs with the query's names and types, for which it is not run. */
function blankRow(query: Fragment): Fragment {
  return sql`(select nothing.* from (select) as one left join (${query} limit 0) as nothing on true)`;
}

async function columnNames(session: Session, query: Fragment): Promise<string[]> {
  const rows = await session.query(
    sql`select json_object_keys(to_json(blank.*)) as name from ${blankRow(query)} as blank`,
  );
  return rows.map(({ name }) => name as string);
}

async function selectOf(
  session: Session,
  { subject, query, cursorColumn }: Selection,
  header: readonly string[],
  aliases: readonly string[],
  { from }: Reading,
): Promise<Fragment> {
  const renamed = sql`source (${raw(aliases.join(', '))})`;
  // Beside an untyped NULL, a domain takes its base type.
  const typeNames = aliases.map((alias) => `pg_typeof(coalesce(${alias}, null))::text as ${alias}`);
  const [types = {}] = await session.query(
    sql`select ${raw(typeNames.join(', '))} from ${blankRow(query)} as ${renamed}`,
  );
  const values = aliases.map((alias) => raw(`${plainValue(alias, types[alias] as string)} as ${alias}`));
  const all = sql`select ${join(values)} from (${query}) as ${renamed}`;
  if (cursorColumn === undefined) return all;

  const alias = aliases[header.indexOf(cursorColumn)] ?? '';
  const type = types[alias] ?? '';
  if (!wholeNumberType.test(type) && !otherCursorType.test(type)) throw unfitCursor(subject, cursorColumn);
  if (!from) return all;
  // The overlap can reach below the range of a narrow integer.
  const start = sql`${positionText(from)}${raw(wholeNumberType.test(type) ? '::bigint' : '')}`;
  return sql`${all} where ${raw(alias)} >= ${start} or ${raw(alias)} is null`;
}

/** These types print in forms that only Postgres reads. */
function plainValue(column: string, type: string): string {
  if (type.endsWith('[]')) return `to_json(${column})`;
  if (type === 'money') return `${column}::numeric`;
  return type === 'boolean' ? `${column}::text` : column;
}

/** Fetches grow step by step and shrink at once, so that wide rows do not fill the memory. */
function nextCount(rows: readonly TextRow[], aliases: readonly string[]): number {
  let characters = 1;
  for (const row of rows) for (const alias of aliases) characters += row[alias]?.length ?? 0;
  return Math.min(mostRowsInFetch, rows.length * 4, Math.ceil((rows.length * fetchCharacters) / characters));
}
