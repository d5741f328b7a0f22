import { randomUUID } from 'node:crypto';
import { type Fragment, identifier, sql } from '@red/core';
import { describeQuery, join, type QueryColumn, raw, type TextRow } from '@red/core/internal';
import { type Position, positionText } from '../remote/position.js';
import { borrowConnection, type ReadContext } from '../remote/read-context.js';
import { invalidCursorColumn } from '../remote/remote-error.js';
import { type Row, rowMaker } from '../values/row-maker.js';
import { openSession, type Session, settingsOf } from './open-session.js';
import type { PostgresTarget } from './postgres-target.js';

interface Selection {
  readonly label: string;
  readonly query: Fragment;
  readonly cursorColumn: string | undefined;
  readonly acceptRowSecurity: boolean;
}

const wholeNumberType = /^(?:smallint|integer|bigint)$/;
const otherCursorType = /^(?:numeric|double precision|date|timestamp with(?:out)? time zone)$/;
const fetchCharacters = 2 ** 20;
const maxRowsInFetch = 5_000;

export async function* fetchRows(
  target: PostgresTarget,
  selection: Selection,
  context: ReadContext,
): AsyncGenerator<Row[]> {
  const { from, cursorReading, shared } = context;
  const settings = settingsOf(selection.acceptRowSecurity);
  const open = (): Promise<Session> => openSession(target, settings, context);
  const { connection: session, release } = await borrowConnection(shared, target, open);
  try {
    // A shared session has the settings of the source that read it last.
    if (shared) await session.query(raw(settings));
    const columns = await describeQuery(session, selection.query);
    context.setHeader(columns.map(({ name }) => name));
    const fetch = (): AsyncGenerator<Row[]> =>
      fetchSelected(session, selectOf(selection, columns, from), columns);
    if (!cursorReading || session.holdsCursors) return yield* fetch();

    async function checksumFrom(start: Position | undefined): Promise<string> {
      const [row] = await session.query(sql`
        select count(*) || ':' || coalesce(sum(hashtextextended(selected::text, 0)), 0) as checksum
        from (${selectOf(selection, columns, start)}) as selected`);
      return row?.checksum as string;
    }
    yield* cursorReading.unlessUnchanged(await session.activity?.(session.query), checksumFrom, fetch);
  } finally {
    await release();
  }
}

async function* fetchSelected(
  session: Session,
  select: Fragment,
  columns: readonly QueryColumn[],
): AsyncGenerator<Row[]> {
  const cursor = identifier(`red_${randomUUID()}`);
  const aliases = columns.map(({ alias }) => alias);
  const makeRow = rowMaker(columns.map(({ name }) => name));
  const hold = raw(session.holdsCursors ? 'with hold' : '');
  await session.query(sql`declare ${cursor} no scroll cursor ${hold} for ${select}`);
  try {
    for (let count = 10; ; ) {
      const rows = await session.query(sql`fetch ${raw(String(count))} from ${cursor}`);
      yield rows.map((row) => makeRow((index) => row[aliases[index] as string]));
      if (rows.length < count) return;
      count = nextCount(rows, aliases);
    }
  } finally {
    // On a lost connection this fails, and the cursor is gone anyway.
    if (session.holdsCursors) await session.query(sql`close ${cursor}`).catch(() => {});
  }
}

function selectOf(
  { label, query, cursorColumn }: Selection,
  columns: readonly QueryColumn[],
  from: Position | undefined,
): Fragment {
  const values = columns.map(({ alias, sqlType }) => raw(`${plainValue(alias, sqlType)} as ${alias}`));
  const all = sql`select ${join(values)} from (${query}) as source (${raw(columns.map(({ alias }) => alias).join(', '))})`;
  if (cursorColumn === undefined) return all;

  const { alias = '', sqlType: type = '' } = columns.find(({ name }) => name === cursorColumn) ?? {};
  if (!wholeNumberType.test(type) && !otherCursorType.test(type))
    throw invalidCursorColumn(label, cursorColumn);
  if (!from) return all;
  // The overlap can reach below the range of a narrow integer.
  const start = sql`${positionText(from)}${raw(wholeNumberType.test(type) ? '::bigint' : '')}`;
  return sql`${all} where ${raw(alias)} >= ${start} or ${raw(alias)} is null`;
}

/** Converts the types whose text only Postgres can parse, such as `{1,2}`, `$1.00` and `t`. */
function plainValue(column: string, type: string): string {
  if (type.endsWith('[]')) return `to_json(${column})`;
  if (type === 'money') return `${column}::numeric`;
  return type === 'boolean' ? `${column}::text` : column;
}

/** The size of the next fetch. It grows in steps and shrinks at once, so that wide rows do not fill the memory. */
function nextCount(rows: readonly TextRow[], aliases: readonly string[]): number {
  let characters = 1;
  for (const row of rows) for (const alias of aliases) characters += row[alias]?.length ?? 0;
  return Math.min(maxRowsInFetch, rows.length * 4, Math.ceil((rows.length * fetchCharacters) / characters));
}
