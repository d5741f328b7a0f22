import { encodeFields, type Fragment, RedError, type SqlDatabase, sql } from '@red/core';
import { raw, valueSettings, withLiterals } from '@red/core/internal';
import { uidLookup } from '@red/surrogate-keys/internal';
import type { Horizon } from '../../model/records/privacy-records.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { relationsOf } from '../../views/sql/relations.js';
import { versionClauses } from './version-select.js';

/**
 * Reads the rows of one encoded key in a single statement. Each line starts with `bsk` and the domain. It gives nothing
 * if the key may be in the key map under an erased name, and fails once the table's definition has changed.
 */
export type KeySelect = (
  key: string,
  query: VersionQuery,
  signal: AbortSignal | undefined,
) => Promise<{ lines: string[]; horizon: Horizon | undefined } | undefined>;

/** Identifies a definition. The version alone does not, because it starts at 1 again after the table is dropped. */
const edition = raw(`version || ' ' || extract(epoch from defined_at)`);

/** Reads a table's definition, for selects that need no transaction. Gives nothing if the table is missing or distributed. */
export async function openKeySelect(
  db: SqlDatabase,
  name: string,
  signal: AbortSignal | undefined,
): Promise<{ stored: StoredTable; select: KeySelect } | undefined> {
  const ofLatest = (list: Fragment): Fragment =>
    sql`select ${list} from ${db.name('adm', 'table_definition')} where table_name = ${name} order by version desc limit 1`;
  const lookup = ofLatest(sql`${edition} as edition, definition`);
  const [latest] = await db.query<{ edition: string; definition: string }>(lookup, { signal });
  if (!latest) return undefined;

  const stored: StoredTable = JSON.parse(latest.definition);
  if (stored.distributed) return undefined;
  const { versions, columns } = relationsOf(db, stored);
  const uids = uidLookup(db, keyDomainOf(name));
  // The edition is in the text, so a statement that was prepared for other column types is not used again.
  const facts = raw(
    withLiterals(sql`
      select (${ofLatest(edition)}) = ${latest.edition} as unchanged,
             (select horizon from ${db.name('adm', 'table_policy')} where table_name = ${name}) as horizon,
             ${valueSettings} as settings`),
  );
  const hasErased = raw(withLiterals(uids.hasErased));

  const select: KeySelect = async (key, query, signal) => {
    const statement = sql`
      select facts.*, found.bsk is null and ${hasErased}, found.*
      from (${facts}) facts left join (
        select bsk, bdomain, ${columns} from ${versions} ${versionClauses(stored, query, sql`bsk = ${uids.of(key)}`)}
      ) found on true`;
    const prepared = { ...statement, asLists: true, repeated: true };
    const rows = await db.query<(string | null)[]>(prepared, { signal });
    const [unchanged, horizon, _settings, mayBeErased, bsk] = rows[0] ?? [];
    if (unchanged !== 't')
      throw new RedError('DEFINITION_OUTDATED', `Table "${name}" has changed. Read it again.`);
    if (mayBeErased === 't') return undefined;
    return {
      lines: bsk ? rows.map((fields) => encodeFields(fields.slice(4))) : [],
      horizon: horizon ? JSON.parse(horizon) : undefined,
    };
  };
  return { stored, select };
}
