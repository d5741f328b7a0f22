import { type ErrorCode, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise, checkInput, sqlStateOf, withLiterals } from '@red/core/internal';
import { z } from 'zod';
import type { LiveColumn } from '../model/match-columns.js';
import { adm } from './names.js';

/**
 * A table's name, written as in SQL (`public.orders`, `"My App"."a.b"`) or in parts. The default schema is `public`.
 */
export type TableName = string | { readonly schema: string; readonly name: string };

/** An application's table, as the catalog has it. */
export interface Relation {
  readonly oid: string;
  readonly schema: string;
  readonly name: string;
  /** Qualified, and quoted where SQL needs it, as are `owner` and `partitions`. */
  readonly label: string;
  readonly owner: string;
  readonly kind: string;
  readonly partitioned: boolean;
  readonly partitions: readonly string[];
  /** It is a partition, or takes part in inheritance. */
  readonly inherits: boolean;
  /** The current role has the owner's rights. */
  readonly owned: boolean;
  readonly columns: readonly LiveColumn[];
  readonly generated: readonly string[];
  /** Generated columns that are computed when they are read. No trigger sees their values. */
  readonly virtual: readonly string[];
  readonly notNull: readonly string[];
  /** The primary key, unless it is deferrable. */
  readonly key: readonly string[];
}

const nameSchema = z.union([
  z.string().regex(/^[^\0]+$/),
  z.strictObject({ schema: z.string(), name: z.string() }),
]);
const invalidParameter = '22023';

export async function findOid(tx: SqlTransaction, table: TableName): Promise<string> {
  const given = checkInput(nameSchema, table, 'The name of the table');
  const text = typeof given === 'string' ? given : withLiterals(identifier(given.schema, given.name));
  const [found] = await tx
    .query<{ oid: string }>(sql`
      select c.oid
      from parse_ident(${text}) as parts,
           lateral (select case cardinality(parts) when 1 then '{public}' || parts else parts end) as given (names),
           pg_class as c
      where c.relname = names[2]::name and c.relnamespace = (select oid from pg_namespace where nspname = names[1]::name)
        and names = array[names[1], c.relname::text]`)
    .catch((error: unknown) => {
      if (sqlStateOf(error) === invalidParameter) return [];
      throw error;
    });
  if (found) return found.oid;
  throw new RedError(
    'TABLE_NOT_FOUND',
    `There is no table ${text}. Nothing was changed. Name it as in SQL, with its schema, or as { schema, name }.`,
    { details: { table: text } },
  );
}

export async function readRelation(tx: SqlTransaction, oid: string): Promise<Relation> {
  const attributes = sql`select attname from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped`;
  const [row] = await tx.query(sql`
    select json_build_object(
      'oid', c.oid::text, 'schema', nspname, 'name', relname, 'label', format('%I.%I', nspname, relname),
      'owner', relowner::regrole, 'owned', pg_has_role(relowner, 'usage'),
      'kind', relkind, 'partitioned', relkind = 'p',
      'partitions', array(select relid::text from pg_partition_tree(c.oid) where level > 0),
      'inherits', exists (select from pg_inherits where inhrelid = c.oid or (inhparent = c.oid and relkind <> 'p')),
      'columns', case when relkind in ('r', 'p') and has_schema_privilege(n.oid, 'usage')
                      then ${adm(tx.db, 'columns_of')}(c.oid) else '[]' end,
      'generated', array(${attributes} and attgenerated <> ''),
      'virtual', array(${attributes} and attgenerated = 'v'),
      'notNull', array(${attributes} and attnotnull),
      'key', array(
        select attname
        from pg_constraint, unnest(conkey) with ordinality as part (number, position), pg_attribute
        where conrelid = c.oid and contype = 'p' and not condeferrable and attrelid = c.oid and attnum = number
        order by position)
    ) as relation
    from pg_class as c
    join pg_namespace as n on n.oid = relnamespace
    where c.oid = ${oid}::oid`);
  return JSON.parse(row?.relation as string);
}

export function tableError(
  code: ErrorCode,
  table: string,
  problem: string,
  advice: string | Advice,
): RedError {
  return new RedError(code, advise`${problem}. ${advice}.`, { details: { table } });
}
