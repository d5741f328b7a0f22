import { type Database, type MemoryTransaction, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  asJson,
  asJsonBy,
  asName,
  asText,
  type Redactor,
  redactColumns,
  type SearchedTable,
  type TextPlace,
} from '@red/surrogate-keys/internal';

// The tables of @red/automation are listed here, so that a process that does not import it still reaches them.

/** In memory, that package adds a function that does the same to its own state. */
export function redactorsInMemory(
  db: Database,
): Map<
  string,
  (tx: MemoryTransaction, redactor: Redactor, tables: readonly string[]) => Promise<void> | void
> {
  return db.slot('historisation/redactors', () => new Map());
}

/** A landed file's place in the order of loading has its times, and then its name. */
export function concealedPosition(position: string, name: string): string {
  return `${/^(?:\d{4}-[\d:.TZ+-]+ )*/.exec(position)?.[0]}${name}`;
}

/** A job's loads have figures and the names of tables, beside these. */
export function redactLoads<
  Load extends { readonly file?: string | undefined; readonly error?: object | undefined },
>(loads: readonly Load[], redactor: Redactor): Load[] {
  return loads.map((load) => ({
    ...load,
    ...(load.file && { file: redactor.name(load.file) }),
    ...(load.error && { error: redactor.json(load.error, 'any') }),
  }));
}

function textPlaces(db: SqlDatabase): TextPlace[] {
  return [
    { relation: db.name('adm', 'warehouse_definition'), columns: { author: asText } },
    { relation: db.name('adm', 'job'), columns: { last_reason: asText } },
    {
      relation: db.name('adm', 'job_log'),
      columns: { reason: asText, error: asJson, loads: asJsonBy(redactLoads) },
    },
  ];
}

export async function redactJobs(tx: SqlTransaction, redactor: Redactor): Promise<SearchedTable[]> {
  const searched: SearchedTable[] = [];
  for (const place of textPlaces(tx.db)) searched.push(...(await redactColumns(tx, place, redactor)));

  const relation = tx.db.name('adm', 'landed_file');
  const files = await redactColumns(tx, { relation, columns: { name: asName, error: asJson } }, redactor);
  const concealed = files[0]?.changed
    ? await tx.query<{ job: string; name: string; position: string }>(
        sql`select job, name, position from ${relation} where starts_with(name, 'erased:') and strpos(position, name) = 0`,
      )
    : [];
  for (const { job, name, position } of concealed)
    tx.query(
      sql`update ${relation} set position = ${concealedPosition(position, name)} where job = ${job} and name = ${name}`,
    );
  return [...searched, ...files];
}
