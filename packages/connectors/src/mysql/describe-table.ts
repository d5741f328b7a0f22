import type { DescribedTable } from '../catalogue/described-source.js';
import type { MysqlTarget } from './connection-options.js';
import { quoteName, valueTypeOf } from './mysql-column.js';
import { openConnection } from './open-connection.js';

/** In hex, a name needs no escaping under any `sql_mode`. */
const nameLiteral = (name: string): string =>
  `convert(x'${Buffer.from(name).toString('hex')}' using utf8mb4)`;

/** The columns of the primary key, and of each foreign key that has all of its parent's primary key, in that key's order. */
const keyColumns = (schema: string, table: string): string => `
  select own.constraint_name, own.column_name, own.referenced_table_name, own.referenced_table_schema = own.table_schema
  from information_schema.key_column_usage as own
  left join information_schema.referential_constraints as link
    on link.constraint_schema = own.constraint_schema and link.constraint_name = own.constraint_name and link.table_name = own.table_name
  where own.table_schema = ${schema} and own.table_name = ${table}
    and (own.constraint_name = 'PRIMARY' or link.unique_constraint_name = 'PRIMARY' and
      (select count(*) from information_schema.key_column_usage as part
       where part.table_schema = own.table_schema and part.table_name = own.table_name and part.constraint_name = own.constraint_name) =
      (select count(*) from information_schema.key_column_usage as part
       where part.table_schema = own.referenced_table_schema and part.table_name = own.referenced_table_name and part.constraint_name = 'PRIMARY'))
  order by own.constraint_name, own.ordinal_position`;

const caseInsensitiveKeyColumns = (schema: string, table: string): string => `
  select column_name from information_schema.columns
  where table_schema = ${schema} and table_name = ${table} and column_key = 'PRI' and right(collation_name, 3) = '_ci'`;

/** `table` is a name, or a database and a name. */
export async function describeMysqlTable(
  target: MysqlTarget,
  table: readonly string[],
  signal: AbortSignal,
): Promise<DescribedTable> {
  const [name = '', database] = table.toReversed();
  const connection = await openConnection(target, { signal });
  try {
    const fields = await connection.fields(`select * from ${table.map(quoteName).join('.')} limit 0`);
    const columns = fields.map((field, index) => ({
      number: index + 1,
      name: field.name,
      type: valueTypeOf(field),
    }));
    const keys = new Map<string, { parts: typeof columns; parentName: string; isToItself: boolean }>();
    const place = [database ? nameLiteral(database) : 'database()', nameLiteral(name)] as const;
    let keyIgnoresCase = false;
    for await (const _column of connection.rows(caseInsensitiveKeyColumns(...place))) keyIgnoresCase = true;
    for await (const cells of connection.rows(keyColumns(...place))) {
      const [key = '', column, parentName = '', isInSameDatabase] = cells.map((cell) => cell?.toString());
      const parts = [...(keys.get(key)?.parts ?? []), ...columns.filter((each) => each.name === column)];
      keys.set(key, { parts, parentName, isToItself: parentName === name && isInSameDatabase === '1' });
    }
    const foreignKeys = [...keys]
      .filter(([key]) => key !== 'PRIMARY')
      .map(([key, { parts, ...parent }]) => ({
        name: key,
        columns: parts.map(({ number }) => number),
        // MySQL demands the same types on both sides.
        parentTypes: parts.map(({ type }) => type),
        ...parent,
      }));
    return {
      name,
      columns,
      primaryKey: keys.get('PRIMARY')?.parts.map(({ number }) => number) ?? [],
      keyIgnoresCase,
      foreignKeys,
    };
  } finally {
    await connection.end();
  }
}
