import { type Fragment, type SqlTransaction, sql, type Transaction } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { redactRegistry } from '@red/registry/internal';
import {
  eraseFromDomains,
  type Identifier,
  Redactor,
  type SearchedTable,
} from '@red/surrogate-keys/internal';
import { removeRejects } from '../../history/stored-rejects.js';
import { groupBy } from '../../model/batches.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { purgeStatistics, quotingColumns } from '../../store/postgres/purge-statistics.js';
import { storageOf } from '../../store/storage-of.js';
import { eraseFromGrants } from './erase-from-grants.js';
import type { PersonalIdentifier } from './identifiers.js';
import { redactJobs, redactorsInMemory } from './redact-jobs.js';
import { forgetUnmatchedCodes, valuesOfReject } from './unmatched-codes.js';

/** A value that many share is among a table's first rows, so asking whether others have it takes a bounded time. */
const rowsAsked = 100_000;
/** Fewer people may well live in a region each. */
const keysToTellUnique = 10;

export interface TextErasure {
  /** By table, the rejects without a readable key that it removed. */
  readonly rejects: ReadonlyMap<string, number>;
  /** The tables that it changed. */
  readonly relations: readonly Fragment[];
  /** Those that it searched. Their dead tuples may name the person even where no row does. */
  readonly searched: readonly Fragment[];
}

/**
 * Takes erased subjects out of all text that callers gave. `tables` are those that their rows were in, and are locked.
 * `searchFirst` does the same to places that only the caller knows. A first pass only looks, and is usually the last:
 * most people are named nowhere.
 */
export async function eraseText(
  tx: Transaction,
  tables: readonly StoredTable[],
  given: readonly PersonalIdentifier[],
  searchFirst: (redactor: Redactor) => Promise<SearchedTable[]> = async () => [],
): Promise<TextErasure> {
  const rejects = new Map<string, number>();
  const identifiers = distinct(given);
  const found = new Set<Identifier>();
  const finder = new Redactor(identifiers, found);
  if (finder.isEmpty) return { rejects, relations: [], searched: [] };

  async function search(redactor: Redactor, sought: readonly Identifier[]): Promise<SearchedTable[]> {
    for (const table of tables) rejects.set(table.name, await removeKeylessRejects(tx, redactor, table));
    // The keys of tables are erased with their rows, and those of codes are names.
    const isOwn = (domain: string): boolean =>
      !domain.startsWith(keyDomainOf('')) && !domain.startsWith('adm.');
    return [
      ...(await searchFirst(redactor)),
      ...(await redactStoredText(tx, redactor, tables)),
      ...(await eraseFromDomains(
        tx,
        sought.map(({ text }) => text),
        redactor,
        isOwn,
      )),
    ];
  }

  const searched = await search(finder, identifiers);
  const quoting = tx.kind === 'memory' ? [] : await quotingTables(tx, relationsOf(searched), finder);
  const named = await comparedWithOthers(
    tx,
    tables[0],
    identifiers.filter((identifier) => found.has(identifier)),
  );
  if (named.length > 0) searched.push(...(await search(new Redactor(named), named)));

  const changed = searched.filter((table) => table.changed);
  if (tx.kind === 'postgres')
    for (const relation of relationsOf([...changed, ...(named.length > 0 ? quoting : [])]))
      await purgeStatistics(tx, relation);
  const records = tables.flatMap((table) =>
    rejects.get(table.name) ? storageOf(tx).table(table).relations : [],
  );
  return { rejects, relations: [...relationsOf(changed), ...records], searched: relationsOf(searched) };
}

function distinct(identifiers: readonly PersonalIdentifier[]): PersonalIdentifier[] {
  const identity = ({ text, alongside, place }: PersonalIdentifier): string =>
    JSON.stringify([text, alongside, place?.table.name, place?.column.name]);
  return [...new Map(identifiers.map((identifier) => [identity(identifier), identifier])).values()];
}

function relationsOf(tables: readonly SearchedTable[]): Fragment[] {
  return [...new Map(tables.map(({ relation }) => [withLiterals(relation), relation])).values()];
}

/**
 * A city or a surname that other rows have too names nobody in particular. Where people commonly share the values of a
 * column, even one that only this person had is ambiguous: the next customer may live there.
 */
async function comparedWithOthers(
  tx: Transaction,
  people: StoredTable | undefined,
  identifiers: readonly PersonalIdentifier[],
): Promise<Identifier[]> {
  const kept: Identifier[] = identifiers.filter(({ place }) => !place);
  for (const alike of groupBy(identifiers, ({ place }) => place?.column).values()) {
    const place = alike[0]?.place;
    if (!place) continue;
    const { history } = storageOf(tx).table(place.table);
    const texts = alike.map(({ text }) => text);
    const held = await history.heldValues(place.column, texts, rowsAsked);
    const { keys, values } = await history.countDistinct(place.column, rowsAsked);
    // In the tables below, one person's many rows share a value too.
    const isGroup = place.table.name === people?.name && values > 0 && keys >= 2 * values;
    const isUnique = keys >= keysToTellUnique && values >= keys;
    for (const identifier of alike)
      if (!held.has(identifier.text))
        kept.push({ ...identifier, isAmbiguous: identifier.isAmbiguous || isGroup, isUnique });
  }
  return kept;
}

async function redactStoredText(
  tx: Transaction,
  redactor: Redactor,
  tables: readonly StoredTable[],
): Promise<SearchedTable[]> {
  const storage = storageOf(tx);
  const names = tables.map(({ name }) => name);
  const definitions = await storage.catalog.definitions();
  const datasets = new Set([
    ...definitions.flatMap(({ dataset }) => dataset ?? []),
    ...(await storage.retention.rules()).map(({ name }) => name),
  ]);
  const searched = await redactRegistry(tx, redactor, { tables: names, datasets });
  const ofTables = await Promise.all(
    definitions.map((table) => storage.table(table).control.redact(redactor, names.includes(table.name))),
  );
  searched.push(...(await eraseFromGrants(tx, redactor, names)));
  if (tx.kind === 'postgres') searched.push(...(await redactJobs(tx, redactor)));
  else for (const redact of redactorsInMemory(tx.db).values()) await redact(tx, redactor, names);
  return [...searched, ...ofTables.flat()];
}

/** One that names a parent may be under a legal hold, which has decided on it already. */
async function removeKeylessRejects(
  tx: Transaction,
  redactor: Redactor,
  table: StoredTable,
): Promise<number> {
  const storage = storageOf(tx);
  const stores = storage.table(table);
  const naming = (await stores.rejects.find({ keyless: true, mayMatch: redactor.pattern })).filter(
    (reject) => {
      const values = valuesOfReject(reject);
      const texts = values.length > 0 ? values : [reject.record];
      return JSON.stringify(redactor.json(texts, 'any')) !== JSON.stringify(texts);
    },
  );
  if (naming.length === 0) return 0;
  const hasHold = (await storage.ledger.erasures()).some(({ rules }) => rules[table.name]?.holdUntil);
  const removed = naming.filter(({ mentions }) => !hasHold || mentions.length === 0);
  removeRejects(stores, removed);
  await forgetUnmatchedCodes(tx, table.columns, removed.flatMap(valuesOfReject));
  return removed.length;
}

/** Statistics may quote a row that is long gone, such as an entry of the log that has expired. */
async function quotingTables(
  tx: SqlTransaction,
  relations: readonly Fragment[],
  finder: Redactor,
): Promise<SearchedTable[]> {
  const columns = await tx.query<{ place: string; quotes: string }>(sql`
    select place, quotes
    from unnest(${relations.map(withLiterals)}::regclass[]) with ordinality given (id, place),
         lateral (${quotingColumns(raw('given.id'))} offset 0) quoting
    where atttypid in ('text'::regtype, 'jsonb'::regtype) and quotes::text ~* ${finder.pattern}`);
  // Every quote is tried, because the finder notes what it finds.
  const naming = columns.filter(
    ({ quotes }) => JSON.parse(quotes).filter((quote: string) => finder.finds(quote, 'any')).length > 0,
  );
  return naming.map(({ place }) => ({ relation: relations[Number(place) - 1] as Fragment, changed: false }));
}
