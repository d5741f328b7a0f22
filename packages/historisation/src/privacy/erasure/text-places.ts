import { type Database, type MemoryTransaction, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  always,
  asJson,
  asJsonBy,
  asName,
  asText,
  type Redactor,
  redactColumns,
  type SearchedTable,
  type TextPlace,
} from '@red/surrogate-keys/internal';
import { eraseFromGrants } from './erase-from-grants.js';

// The tables of @red/security-views and @red/automation are listed here, so that a process that imports neither
// still reaches them.

/** In memory, each of those packages adds a function that does the same to its own state. */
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

function textPlaces(db: SqlDatabase, tables: readonly string[]): TextPlace[] {
  const grants = db.name('adm', 'access_grant');
  return [
    {
      relation: grants,
      about: sql`substr(target, 5) = any(${tables}::text[])`,
      columns: { author: asText, reason: asText, revoked_author: asText, revoked_reason: asText },
    },
    // A role is Postgres's own object, which a standing grant must name.
    { relation: grants, where: sql`revoked_at is not null`, columns: { role: always('shared', asText) } },
    { relation: db.name('adm', 'warehouse_definition'), columns: { author: asText } },
    { relation: db.name('adm', 'job'), columns: { last_reason: asText } },
    {
      relation: db.name('adm', 'job_log'),
      columns: { reason: asText, error: asJson, loads: asJsonBy(redactLoads) },
    },
  ];
}

export async function redactGrantsAndJobs(
  tx: SqlTransaction,
  redactor: Redactor,
  tables: readonly string[],
): Promise<SearchedTable[]> {
  const searched = await eraseFromGrants(tx, redactor);
  for (const place of textPlaces(tx.db, tables)) searched.push(...(await redactColumns(tx, place, redactor)));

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
