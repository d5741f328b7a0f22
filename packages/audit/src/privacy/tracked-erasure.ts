import { randomUUID } from 'node:crypto';
import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { listOf, type OpenTable, type Owners, type Side, textsOf } from './owned-rows.js';

/** What to erase in one tracked table, and how. */
export interface TrackedErasure extends Owners {
  readonly open: OpenTable;
  readonly action: 'delete' | 'anonymise' | 'detach';
  /** For each key, the pseudonym that replaces it in a NOT NULL column. */
  readonly pseudonyms: Owners['keys'];
  /**
   * The keys are those of a child of the erased person, such as an order. The rows keep referring to it by pseudonym.
   */
  readonly keepsReference: boolean;
  /** The personal columns, each with the replacement that the user declared, or NULL. */
  readonly blanks: ReadonlyMap<string, string | null>;
}

/** The FROM and WHERE of an update of the owners' rows. It has the keys in `s.k0…` and their pseudonyms in `s.p0…`. */
export function forOwners({ open, columns, keys, pseudonyms }: TrackedErasure, side: Side): Fragment {
  const names = (prefix: string): Fragment => join(columns.map((_, index) => raw(prefix + index)));
  const rows = keys.map((key, index) => [...key, ...(pseudonyms[index] ?? [])]);
  return sql`from ${listOf(rows, 2 * columns.length)} as s (${names('k')}, ${names('p')})
             where (${textsOf(open, side, columns)}) = (${names('s.k')})`;
}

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

/** The new value of each column that an erasure changes, as SQL for a text. */
export type NewValues = ReadonlyMap<string, Fragment>;

/**
 * Chooses what each personal column gets: its declared replacement or NULL, if the table allows that. A unique column
 * gets a pseudonym for each row. A NOT NULL column gets its default, or a pseudonym if it has none.
 */
export async function newValues(
  tx: SqlTransaction,
  erasure: TrackedErasure,
): Promise<Record<Side, NewValues>> {
  const { open, blanks, columns, action, keepsReference } = erasure;
  const { oid, key, notNull } = open.relation;
  // The salt is thrown away, so a pseudonym reveals nothing about a key that is itself personal.
  const salt = randomUUID();
  const rules = action === 'detach' ? [] : await columnRules(tx, oid);

  function valuesOn(side: Side): NewValues {
    const rowId =
      key.length > 0 && open.history ? textsOf(open, side, key) : raw(`${side}.tableoid, ${side}.ctid`);
    const digest = sql`encode(sha256(convert_to(${salt} || row(${rowId})::text, 'UTF8')), 'hex')`;
    const values = new Map<string, Fragment>();
    for (const column of rules) {
      const { name, required, unique, defaultValue } = column;
      const given = blanks.get(name);
      if (given === undefined || key.includes(name)) continue;
      if (given === null ? !required : !unique) values.set(name, sql`${given}::text`);
      else if (!unique && defaultValue !== null) values.set(name, raw(`(${defaultValue})::text`));
      else values.set(name, pseudonym(column, digest, given) ?? sql`${given}::text`);
    }
    for (const [index, name] of columns.entries())
      values.set(name, raw(keepsReference || notNull.includes(name) ? `s.p${index}` : 'null'));
    return values;
  }
  return { r: valuesOn('r'), h: valuesOn('h') };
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
