import { randomUUID } from 'node:crypto';
import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { textsOf } from './owned-rows.js';
import type { StandIn, TrackedErasure } from './tracked-erasure.js';

interface ColumnRules {
  readonly name: string;
  /** Of the type, as in `pg_type.typcategory`, and its name beneath any domain. */
  readonly category: string;
  readonly base: string;
  readonly required: boolean;
  readonly unique: boolean;
  readonly maxLength: number | null;
  readonly defaultValue: string | null;
}

/**
 * What each personal column gets. That is its replacement or NULL, where the table allows it. A column that must be
 * unique gets a pseudonym for each row; one that cannot be NULL gets its default, or else such a pseudonym.
 */
export async function standInsOf(
  tx: SqlTransaction,
  { open, blanks }: TrackedErasure,
): Promise<Map<string, StandIn>> {
  const { relation } = open;
  // Nobody keeps the salt, so a pseudonym says nothing about a key that is personal itself.
  const salt = randomUUID();
  const digest = (side: 'r' | 'h'): Fragment =>
    sql`encode(sha256(convert_to(${salt} || row(${relation.key.length > 0 && open.history ? textsOf(open, side, relation.key) : raw(`${side}.tableoid, ${side}.ctid`)})::text, 'UTF8')), 'hex')`;

  const standIns = new Map<string, StandIn>();
  for (const column of await columnRules(tx, relation.oid)) {
    const { name, required, unique, defaultValue } = column;
    const given = blanks.get(name);
    if (given === undefined || relation.key.includes(name)) continue;
    standIns.set(name, (side) => {
      if (given === null ? !required : !unique) return sql`${given}::text`;
      if (!unique && defaultValue !== null) return raw(`(${defaultValue})::text`);
      return pseudonym(column, digest(side), given) ?? sql`${given}::text`;
    });
  }
  return standIns;
}

/** Text keeps the replacement as its end, so that a check for the form of an address still passes. */
function pseudonym(
  { category, base, unique, maxLength }: ColumnRules,
  digest: Fragment,
  replacement: string | null,
): Fragment | undefined {
  const number = sql`('x' || left(${digest}, 7))::bit(28)::integer`;
  if (category === 'S') {
    const ending = replacement === null ? '' : `-${replacement}`;
    const room = (maxLength ?? Number.POSITIVE_INFINITY) - ending.length;
    if (room >= 39) return sql`('erased-' || left(${digest}, 32) || ${ending}::text)`;
    return room >= 12
      ? sql`(left(${digest}, ${room}) || ${ending}::text)`
      : sql`left(${digest}, ${maxLength})`;
  }
  if (base === 'uuid') return sql`('e7a5ed00' || left(${digest}, 24))`;
  if (base === 'bytea') return sql`('\\x' || ${digest})`;
  if (category === 'N') return unique ? sql`(-(1 << 30) - ${number})::text` : sql`'0'`;
  if (category === 'D') return sql`to_char(date '0200-01-01' + ${number} % 290000, 'YYYY-MM-DD "00:00:00"')`;
  if (category === 'B') return sql`'false'`;
  return category === 'A' || base.startsWith('json') ? sql`'{}'` : undefined;
}

export async function columnRules(tx: SqlTransaction, oid: string): Promise<ColumnRules[]> {
  // An index on an expression has no column number there, but depends on the column.
  const uniqueIndexes = sql`
    select from pg_index i
    where indrelid = attrelid and (indisunique or indisexclusion)
      and (attnum = any((indkey::smallint[])[:indnkeyatts - 1]) or (indexprs is not null and exists (
             select from pg_depend
             where (classid, objid, refobjid, refobjsubid) = ('pg_class'::regclass, indexrelid, attrelid, attnum))))`;
  const rows = await tx.query<{ rules: string }>(sql`
    select json_build_object(
      'name', attname, 'category', t.typcategory, 'base', coalesce(b.typname, t.typname),
      'required', attnotnull or t.typnotnull or exists (${uniqueIndexes} and indnullsnotdistinct and indnkeyatts = 1),
      'unique', exists (${uniqueIndexes}),
      'maxLength', case when t.typcategory = 'S' then nullif(greatest(atttypmod, t.typtypmod), -1) - 4 end,
      'defaultValue', pg_get_expr(adbin, adrelid)) as rules
    from pg_attribute
    join pg_type t on t.oid = atttypid
    left join pg_type b on b.oid = t.typbasetype
    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where attrelid = ${oid}::oid and attnum > 0 and not attisdropped and attgenerated = ''`);
  return rows.map(({ rules }) => JSON.parse(rules));
}
