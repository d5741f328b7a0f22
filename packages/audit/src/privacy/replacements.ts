import { randomUUID } from 'node:crypto';
import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { type Side, textsOf } from './owned-rows.js';
import type { Replacement, TrackedErasure } from './tracked-erasure.js';

interface ColumnRules {
  readonly name: string;
  /** The type's `pg_type.typcategory`. `base` is the type's name or, for a domain, that of its base type. */
  readonly category: string;
  readonly base: string;
  readonly required: boolean;
  readonly unique: boolean;
  readonly maxLength: number | null;
  readonly defaultValue: string | null;
}

/**
 * Chooses what each personal column gets: its declared replacement or NULL, if the table allows that. A unique column
 * gets a pseudonym for each row. A NOT NULL column gets its default, or a pseudonym if it has none.
 */
export async function replacementsOf(
  tx: SqlTransaction,
  { open, blanks }: TrackedErasure,
): Promise<Map<string, Replacement>> {
  const { relation } = open;
  // The salt is thrown away, so a pseudonym reveals nothing about a key that is itself personal.
  const salt = randomUUID();
  const digest = (side: Side): Fragment =>
    sql`encode(sha256(convert_to(${salt} || row(${relation.key.length > 0 && open.history ? textsOf(open, side, relation.key) : raw(`${side}.tableoid, ${side}.ctid`)})::text, 'UTF8')), 'hex')`;

  const replacements = new Map<string, Replacement>();
  for (const column of await columnRules(tx, relation.oid)) {
    const { name, required, unique, defaultValue } = column;
    const given = blanks.get(name);
    if (given === undefined || relation.key.includes(name)) continue;
    replacements.set(name, (side) => {
      if (given === null ? !required : !unique) return sql`${given}::text`;
      if (!unique && defaultValue !== null) return raw(`(${defaultValue})::text`);
      return pseudonym(column, digest(side), given) ?? sql`${given}::text`;
    });
  }
  return replacements;
}

/** A text pseudonym ends in the replacement, so that a check such as `like '%@%'` still passes. */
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
