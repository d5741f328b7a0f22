import { type Fragment, RedError, type SqlDatabase, sql } from '@red/core';
import { raw, valueSettings, withLiterals } from '@red/core/internal';
import { uidLookup } from '@red/surrogate-keys/internal';
import type { Horizon } from '../../model/records/privacy-records.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';

export type Fields = (string | null)[];

/** The `bsk` of the key that a `KeySelect` was given. */
export const wantedBsk: Fragment = raw('"wanted key".uid');

/**
 * Runs `rows`, a query that uses `wantedBsk`, in a single statement without a transaction. Its first column must never
 * be NULL. It gives nothing if the key may be in the key map under an erased name, and fails once the table's definition
 * has changed.
 */
export type KeySelect = (
  key: string,
  rows: Fragment,
  options: { readonly signal?: AbortSignal | undefined; readonly withSettings?: boolean },
) => Promise<{ rows: Fields[]; horizon: Horizon | undefined } | undefined>;

/** A table's latest definition, if it has one, and a condition that holds for as long as that stays so. */
export interface CheckedDefinition {
  readonly stored: StoredTable | undefined;
  readonly isUnchanged: Fragment;
}

/** Identifies a definition. The version alone does not, because it starts at 1 again after the table is dropped. */
export const edition: Fragment = raw(
  `pg_catalog.concat(version, ' ', extract(epoch from defined_at), ' ', xmin)`,
);

export function ofLatestDefinition(db: SqlDatabase, table: string, list: Fragment): Fragment {
  return sql`select ${list} from ${db.name('adm', 'table_definition')} where table_name = ${table} order by version desc limit 1`;
}

export async function readDefinition(
  db: SqlDatabase,
  name: string,
  signal: AbortSignal | undefined,
): Promise<CheckedDefinition> {
  const ofLatest = (list: Fragment): Fragment => ofLatestDefinition(db, name, list);
  const lookup = ofLatest(sql`${edition} as edition, definition`);
  const [latest] = await db.query<{ edition: string; definition: string }>(lookup, { signal });
  // The edition is in the text, so a statement that was prepared for other column types is not used again.
  const isUnchanged = sql`(${ofLatest(edition)}) is not distinct from ${latest?.edition ?? null}`;
  return { stored: latest && JSON.parse(latest.definition), isUnchanged: raw(withLiterals(isUnchanged)) };
}

export function definitionOutdated(table: string): RedError {
  return new RedError('DEFINITION_OUTDATED', `Table "${table}" has changed. Read it again.`);
}

export function keySelect(db: SqlDatabase, table: string, isUnchanged: Fragment): KeySelect {
  const uids = uidLookup(db, keyDomainOf(table));
  const facts = raw(
    withLiterals(sql`
      ${isUnchanged}, ${wantedBsk} is null and ${uids.hasErased},
      (select horizon from ${db.name('adm', 'table_policy')} where table_name = ${table}), ${valueSettings}`),
  );

  return async (key, rows, { signal, withSettings = false }) => {
    const { texts, values } = sql`
      select ${facts}, found.*
      from (select ${uids.of(key)} as uid offset 0) "wanted key" left join lateral (${rows} offset 0) found on true`;
    const statement = { texts, values, asLists: true, repeated: true, withSettings };
    const result = await db.query<Fields>(statement, { signal });
    const [unchanged, mayBeErased, horizon, _settings, first] = result[0] as Fields;
    if (unchanged !== 't') throw definitionOutdated(table);
    if (mayBeErased === 't') return undefined;
    return {
      rows: first === null ? [] : result.map((fields) => fields.slice(4)),
      horizon: horizon ? JSON.parse(horizon) : undefined,
    };
  };
}
