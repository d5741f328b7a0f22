import { type Fragment, sql, type ValueType } from '@red/core';
import type { TextRow } from '@red/core/internal';
import type { CatalogueColumn, CatalogueTable, CatalogueType, ForeignKey } from './catalogue-table.js';

interface Queries {
  query(statement: Fragment): Promise<TextRow[]>;
}

interface StoredForeignKey extends Omit<ForeignKey, 'parentTypes'> {
  readonly parentTypeOids: readonly number[];
}

interface StoredTable extends Omit<CatalogueTable, 'columns' | 'foreignKeys'> {
  readonly columns: readonly Omit<CatalogueColumn, keyof CatalogueType>[];
  readonly foreignKeys: readonly StoredForeignKey[];
}

/** Any other type is stored as its text. */
const valueTypes = new Map<string, ValueType>([
  ['bool', 'boolean'],
  ['int2', 'integer'],
  ['int4', 'integer'],
  ['int8', 'bigint'],
  ['oid', 'bigint'],
  ['numeric', 'numeric'],
  ['money', 'numeric'],
  ['float4', 'double'],
  ['float8', 'double'],
  ['date', 'date'],
  ['timestamp', 'timestamp'],
  ['timestamptz', 'timestamp'],
  ['uuid', 'uuid'],
  ['json', 'json'],
  ['jsonb', 'json'],
  ['geometry', 'geometry'],
  ['geography', 'geometry'],
]);

const elementForms: Readonly<Partial<Record<ValueType, CatalogueType['form']>>> = {
  integer: 'numbers',
  bigint: 'numbers',
  numeric: 'numbers',
  double: 'numbers',
  boolean: 'booleans',
  json: 'documents',
};

/** Describes the relations that meet a condition on `c`, of `pg_class`, and `n`, of `pg_namespace`. */
export async function readCatalogue(source: Queries, condition: Fragment): Promise<CatalogueTable[]> {
  const rows = await source.query(sql`
    select json_build_object(
      'oid', c.oid::bigint, 'schema', n.nspname, 'name', c.relname,
      'columns', array(
        select json_build_object('number', attnum, 'name', attname, 'typeOid', atttypid::bigint,
                                 'isGenerated', attgenerated <> '')
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum),
      'primaryKey', coalesce((select conkey from pg_constraint where conrelid = c.oid and contype = 'p'), '{}'),
      'keyIgnoresCase', exists (
        select from pg_constraint p join pg_attribute on attrelid = p.conrelid and attnum = any(p.conkey)
        join pg_type t on t.oid = atttypid join pg_proc output on output.oid = t.typoutput
        left join pg_collation on pg_collation.oid = attcollation
        where p.conrelid = c.oid and p.contype = 'p' and (output.proname = 'citextout' or not collisdeterministic)),
      'foreignKeys', array(
        select json_build_object(
          'name', f.conname, 'parentOid', f.confrelid::bigint, 'parentName', parent.relname,
          'columns', array(select f.conkey[array_position(f.confkey, number)]
                           from unnest(p.conkey) with ordinality as part (number, place) order by place),
          'parentTypeOids', array(select atttypid::bigint
                                  from unnest(p.conkey) with ordinality as part (number, place)
                                  join pg_attribute on attrelid = p.conrelid and attnum = number order by place))
        from pg_constraint f
        join pg_class parent on parent.oid = f.confrelid and not parent.relispartition
        join pg_constraint p on p.conrelid = f.confrelid and p.contype = 'p' and p.conkey @> f.confkey and p.conkey <@ f.confkey
        where f.conrelid = c.oid and f.contype = 'f' order by f.conname)) as described
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where ${condition}
    order by n.nspname <> 'public', n.nspname, c.relname`);
  const tables: StoredTable[] = rows.map(({ described }) => JSON.parse(described as string));
  const typeOf = await readTypes(
    source,
    tables.flatMap(({ columns, foreignKeys }) => [
      ...columns.map(({ typeOid }) => typeOid),
      ...foreignKeys.flatMap(({ parentTypeOids }) => parentTypeOids),
    ]),
  );
  return tables.map((table) => ({
    ...table,
    columns: table.columns.map((column) => ({ ...column, ...typeOf(column.typeOid) })),
    foreignKeys: table.foreignKeys.map(({ parentTypeOids, ...foreignKey }) => ({
      ...foreignKey,
      parentTypes: parentTypeOids.map((oid) => typeOf(oid).type),
    })),
  }));
}

/** Looks types up by their oids. A domain counts as its base type, and a type that has been dropped as text. */
export async function readTypes(
  source: Queries,
  oids: readonly number[],
): Promise<(oid: number) => CatalogueType> {
  const rows = await source.query(sql`
    with recursive step (start, type, arrays) as (
      select oid, oid, 0 from pg_type where oid = any(${[...new Set(oids)]}::oid[])
      union all
      select start, case when typtype = 'd' then typbasetype else typelem end, arrays + (typtype <> 'd')::int
      from step join pg_type on pg_type.oid = step.type where typtype = 'd' or typoutput = 'array_out'::regproc)
    select start, arrays, case when typtype = 'b' then typname end as name, typdelim as delimiter
    from step join pg_type on pg_type.oid = step.type where typtype <> 'd' and typoutput <> 'array_out'::regproc`);
  const types = new Map(rows.map((row) => [Number(row.start), catalogueType(row)]));
  return (oid) => types.get(oid) ?? { type: 'text' };
}

function catalogueType({ name, arrays, delimiter }: TextRow): CatalogueType {
  const type = valueTypes.get(name ?? '') ?? 'text';
  if (arrays === '0') return name === 'money' ? { type, form: 'money' } : { type };
  if (arrays !== '1' || delimiter !== ',') return { type: 'text' };
  return { type: 'json', form: (name !== 'money' && elementForms[type]) || 'strings' };
}
