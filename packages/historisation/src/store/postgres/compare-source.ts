import { type Fragment, identifier, type SqlTransaction, sql, type ValueType } from '@red/core';
import { decodeFields, join, type QueryColumn, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { combine, isAmong, relationsOf } from '../../views/sql/relations.js';
import { versionCondition } from './version-select.js';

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

/** Keys come back as bits, since a row for each would take longer than the join. */
interface KeyBits {
  /** Bit `n` stands for the key `32 * word + n`. */
  readonly word: number;
  readonly bits: number;
}

/** Records of the source, with those of their keys that have a row in history. */
interface Compared extends KeyBits {
  /** Set for records that differ from history. */
  readonly fields: (string | null)[] | undefined;
  readonly count: number;
}

const keyBits = raw('v.bsk >> 5, bit_or(1 << (v.bsk & 31)::integer)');

function aliveRows(tx: SqlTransaction, { table, domain, on }: SourceComparison): Fragment {
  return sql`(select * from ${relationsOf(tx.db, table).versions} where ${versionCondition(table, { domain, on })}) v`;
}

/** Gets the lines of a result in parts, in the format of COPY. A cursor would keep Postgres from using its workers. */
type TakePart = (part: Buffer) => void;

export function comparedIn(part: Buffer): Compared[] {
  const lines = part.toString().split('\n').slice(0, -1);
  return lines.map(decodeFields).map(([word, bits, count, fields]) => ({
    word: Number(word),
    bits: Number(bits),
    count: Number(count),
    fields: fields ? JSON.parse(fields) : undefined,
  }));
}

/** Sets what the two queries below need, for the rest of the transaction. */
export function prepareComparison(tx: SqlTransaction, inParallel: boolean): void {
  // Where either side's size is underestimated, a nested loop would take quadratic time.
  tx.script(sql`
    set local work_mem = '256MB'; set local enable_nestloop = off;
    set local ${raw(inParallel ? 'parallel_tuple_cost' : 'max_parallel_workers_per_gather')} = 0`);
}

/** The keys of the rows that the source is compared with. */
export function aliveKeys(tx: SqlTransaction, comparison: SourceComparison, take: TakePart): Promise<void> {
  return tx.copyOutInParts(
    sql`select ${keyBits}, count(*) from ${aliveRows(tx, comparison)} group by 1`,
    take,
  );
}

/** Joins the source to the rows of one date. It is no full join, which runs in parallel only from Postgres 16 on. */
export function compareSource(
  tx: SqlTransaction,
  comparison: SourceComparison,
  take: TakePart,
): Promise<void> {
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

  const texts = join(aliases.map((alias) => raw(`s.${alias}::text collate "C"`)));
  const compared = sql`
    select ${keyBits}, count(*), case when not ${unchanged} then array_to_json(array[${texts}])::text end
    from (${query}) s (${raw(aliases.join(', '))})
    left join ${aliveRows(tx, comparison)} on ${combine('and', sameKey)}
    group by 1, 4`;
  return tx.copyOutInParts(compared, take);
}
