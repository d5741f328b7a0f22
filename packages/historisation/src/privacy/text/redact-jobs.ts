import { type Database, type MemoryTransaction, type SqlDatabase, sql, type Transaction } from '@red/core';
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

// A loader that does not import @red/automation can still erase, and must then redact automation's tables too. So
// this is the one place outside that package that knows them. Automation uses the same rules for the text that it
// stores.

/** In memory there are no tables, so automation registers a function here that redacts its own state. */
export function redactorsInMemory(
  db: Database,
): Map<string, (tx: MemoryTransaction, redactor: Redactor) => void> {
  return db.slot('historisation/redactors', () => new Map());
}

/** A landed file's position in the order of loading is its times and then its name. This replaces the name. */
export function concealedPosition(position: string, name: string): string {
  return `${/^(?:\d{4}-[\d:.TZ+-]+ )*/.exec(position)?.[0]}${name}`;
}

/** Redacts the file names and errors in a job's loads. The rest are counts and names of tables. */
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

export async function redactJobs(tx: Transaction, redactor: Redactor): Promise<SearchedTable[]> {
  if (tx.kind === 'memory') {
    for (const redact of redactorsInMemory(tx.db).values()) redact(tx, redactor);
    return [];
  }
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
