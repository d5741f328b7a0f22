import { DuckDBInstance } from '@duckdb/node-api';
import type { Job } from './job.js';
import type { Type } from './layout.js';

// Another engine, with one time axis: slowly changing dimensions in DuckDB's SQL, in a database file of its own.

/** Instants are kept in UTC without a zone, which DuckDB parses fastest. */
const inDuckDb: Partial<Record<Type, string>> = { numeric: 'decimal(18, 2)' };

async function run(databaseFile: string, statements: string): Promise<void> {
  const instance = await DuckDBInstance.create(databaseFile, { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  await connection.run(statements);
  connection.closeSync();
  instance.closeSync();
}

export function loadIntoDuckDb({ databaseFile, layout, file, date, step }: Job): Promise<void> {
  const { columns, key } = layout;
  const types = Object.entries(columns).map(([name, type]) => `${name}: '${inDuckDb[type] ?? type}'`);
  const source = `read_csv('${file}', header = true, auto_detect = false, columns = {${types}})`;
  const opened = `date '${date}' as valid_from, null::date as valid_to`;
  if (step === 'first')
    return run(databaseFile, `create table history as select *, ${opened} from ${source}`);

  const differs = Object.keys(columns).map((name) => `s.${name} is distinct from o.${name}`);
  return run(
    databaseFile,
    `begin;
     create temporary table differing as
     select o.old_row, s.*
     from ${source} s full join (select rowid as old_row, * from history where valid_to is null) o
       on ${key.map((name) => `o.${name} = s.${name}`).join(' and ')}
     where ${differs.join(' or ')};
     update history set valid_to = date '${date}' where rowid in (select old_row from differing);
     insert into history select * exclude (old_row), ${opened} from differing where ${key[0]} is not null;
     commit`,
  );
}

/** Writes the current rows as CSV, with a header. */
export function exportFromDuckDb(databaseFile: string, path: string): Promise<void> {
  return run(
    databaseFile,
    `copy (select * exclude (valid_from, valid_to) from history where valid_to is null) to '${path}' (format csv)`,
  );
}
