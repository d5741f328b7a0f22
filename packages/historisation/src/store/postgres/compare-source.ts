import { type Fragment, identifier, type SqlTransaction, sql, type ValueType } from '@red/core';
import { join, type QueryColumn, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { combine, isAmong, relationsOf } from '../../views/sql/relations.js';
import { versionClauses } from './version-select.js';

const numbers = ['smallint', 'integer', 'bigint', 'numeric'];

/** For each type, the source types for which a comparison in SQL gives the same answer as reading the value into RED. */
const comparable: Readonly<Partial<Record<ValueType, readonly string[]>>> = {
  text: ['text', 'character varying'],
  integer: numbers,
  bigint: numbers,
  numeric: numbers,
  double: ['double precision'],
  boolean: ['boolean'],
  date: ['date'],
  timestamp: ['timestamp with time zone'],
  uuid: ['uuid'],
  json: ['jsonb'],
};

export function isComparable(type: ValueType, { sqlType }: QueryColumn, timeZone: string): boolean {
  if (type === 'timestamp' && sqlType === 'timestamp without time zone') return timeZone === 'UTC';
  return comparable[type]?.includes(sqlType) ?? false;
}

interface SourceComparison {
  readonly table: StoredTable;
  readonly query: Fragment;
  readonly width: number;
  /** For each stored column, its position in the source, or -1. */
  readonly places: readonly number[];
  readonly domain: string;
  readonly on: string;
  /** Keys whose records always count as changed. */
  readonly distrusted: readonly number[];
}

interface Compared {
  /** Set for records that differ from history. */
  readonly fields: (string | null)[] | undefined;
  /** Set for a live key that the source lacks. */
  readonly missing: number | undefined;
  /** Whether history has a row for the key. */
  readonly alive: boolean;
  readonly count: number;
}

/** The `from` and `where` of the rows that the source is compared with. */
function aliveRows(tx: SqlTransaction, { table, domain, on }: SourceComparison): Fragment {
  return sql`from ${relationsOf(tx.db, table).versions} ${versionClauses(table, { domain, on })}`;
}

export async function countAlive(tx: SqlTransaction, comparison: SourceComparison): Promise<number> {
  const [row] = await tx.query(sql`select count(*) ${aliveRows(tx, comparison)}`);
  return Number(row?.count);
}

/** Joins the source to the rows of one date. All its unchanged records come back as one count. */
export async function* compareSource(
  tx: SqlTransaction,
  comparison: SourceComparison,
): AsyncGenerator<Compared> {
  const { table, query, width, places, distrusted } = comparison;
  const aliases = Array.from({ length: width }, (_, index) => `c${index}`);
  const pairs = table.columns.map((column, position) => {
    const place = places[position] as number;
    // The source's own collation may treat different texts as equal.
    const cast = column.type === 'text' ? '::text collate "default"' : '';
    const field = raw(place < 0 ? 'null' : `s.c${place}${cast}`);
    const inKey = table.key.includes(column.name);
    return { column, field, inKey, stored: identifier('v', column.name), brought: place >= 0 };
  });
  const sameKey = pairs.map(({ inKey, field, stored }) => inKey && sql`${field} = ${stored}`);
  const unchanged = combine('and', [
    raw('v.bsk is not null'),
    distrusted.length > 0 && sql`not v.${isAmong(distrusted)}`,
    ...pairs.flatMap(({ column, field, inKey, stored, brought }) => [
      column.tracked && !inKey && sql`${stored} is not distinct from ${field}`,
      column.required && brought && sql`${field} is not null`,
    ]),
  ]);

  await tx.script(sql`set local work_mem = '256MB'; set local cursor_tuple_fraction = 1`);
  await tx.query(sql`
    declare compared no scroll cursor for
    select case when s.present and not ${unchanged}
                then array_to_json(array[${join(aliases.map((alias) => raw(`s.${alias}::text collate "C"`)))}])::text end as fields,
           case when s.present is null then v.bsk end as missing,
           v.bsk is not null as alive,
           count(*)
    from (select true as present, * from (${query}) source (${raw(aliases.join(', '))})) s
    full join (select * ${aliveRows(tx, comparison)}) v
      on ${combine('and', sameKey)}
    group by 1, 2, 3`);

  while (true) {
    const rows = await tx.query(raw('fetch 5000 from compared'));
    if (rows.length === 0) return;
    for (const { fields, missing, alive, count } of rows) {
      yield {
        fields: fields ? JSON.parse(fields) : undefined,
        missing: missing ? Number(missing) : undefined,
        alive: alive === 't',
        count: Number(count),
      };
    }
  }
}
