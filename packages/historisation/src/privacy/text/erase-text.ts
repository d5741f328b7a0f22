import { ownersIn, redactUsers, valuesInUse } from '@red/audit/internal';
import { type Fragment, type SqlTransaction, sql, type Transaction } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { actingUser, redactRegistry } from '@red/registry/internal';
import {
  eraseFromDomains,
  type Identifier,
  Redactor,
  type SearchedTable,
} from '@red/surrogate-keys/internal';
import { removeRejects } from '../../history/stored-rejects.js';
import { groupBy } from '../../model/batches.js';
import { historised } from '../../model/privacy/tracked-parents.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { redactJobs } from '../../store/jobs/job-store-of.js';
import { purgeIfQuoted } from '../../store/postgres/purge-quoted.js';
import { quotingColumns } from '../../store/postgres/statistics/statistics-sql.js';
import { securityStoreOf } from '../../store/security/security-store-of.js';
import { storageOf } from '../../store/storage-of.js';
import { hasLegalHold } from '../holds/held-keys.js';
import { withoutErasedValues } from './erase-from-grants.js';
import { isEmail, type PersonalIdentifier } from './identifiers.js';
import { forgetUnmatchedCodes, valuesOfReject } from './unmatched-codes.js';

/** How many rows are read to see whether others have a value too. A common value is among a table's first rows. */
const maxRowsCompared = 100_000;
/** With fewer people than this, even a shared column such as a region may have no repeated value. */
const minKeysForUnique = 10;

export interface TextErasure {
  /** By table, the rejects without a readable key that it removed. */
  readonly rejects: ReadonlyMap<string, number>;
  /** The tables that it changed. */
  readonly relations: readonly Fragment[];
  /** The tables that it searched. */
  readonly searched: readonly Fragment[];
  /** What must replace the user that is stamped on the transaction, if that is an erased person. */
  readonly stamp?: string | undefined;
}

/**
 * Removes erased subjects from all text that callers gave: reasons, file names, logs and so on. `scope` has the
 * locked tables that had their rows. A first pass only searches, and is usually the last, since most people are named
 * nowhere. The identifiers that it finds are compared with other people's rows, and a second pass redacts those that
 * remain.
 */
export async function eraseText(
  tx: Transaction,
  scope: readonly StoredTable[],
  given: readonly PersonalIdentifier[],
  linkedTables: readonly string[] | undefined,
): Promise<TextErasure> {
  const tables = historised(scope);
  const [root] = scope;
  const rejects = new Map<string, number>();
  const identifiers = distinct(given);
  const found = new Set<Identifier>();
  const finder = new Redactor(identifiers, found);
  if (finder.isEmpty) return { rejects, relations: [], searched: [] };
  const stamped = await actingUser(tx);
  let stamp = stamped;

  async function search(redactor: Redactor, sought: readonly Identifier[]): Promise<SearchedTable[]> {
    for (const table of tables) rejects.set(table.name, await removeKeylessRejects(tx, redactor, table));
    stamp = stamped && redactor.user(stamped);
    const texts = sought.map(({ text }) => text);
    // A tracked table of subjects says under which names they act. For any other, the linked tables are read.
    const users = { names: texts, whole: root?.isTracked ? [] : (linkedTables ?? []) };
    return [
      // Users come first, while the runs of batches still name them.
      ...(linkedTables && tx.kind === 'postgres' ? await redactUsers(tx, redactor, users) : []),
      ...(await redactStoredText(tx, redactor, tables)),
      ...(await eraseFromDomains(tx, texts, redactor)),
    ];
  }

  const searched = await search(finder, identifiers);
  const quoting = tx.kind === 'memory' ? [] : await tablesWithQuotedNames(tx, relationsOf(searched), finder);
  const mentioned = identifiers.filter((identifier) => found.has(identifier));
  const named = await comparedWithOthers(tx, root, mentioned);
  if (named.length > 0) searched.push(...(await search(new Redactor(named), named)));

  const changed = searched.filter((table) => table.changed);
  if (tx.kind === 'postgres') await purgeTables(tx, [...changed, ...(named.length > 0 ? quoting : [])]);
  const records = tables.flatMap((table) =>
    rejects.get(table.name) ? storageOf(tx).table(table).relations : [],
  );
  const relations = [...relationsOf(changed), ...records];
  return {
    rejects,
    relations,
    searched: relationsOf(searched),
    stamp: stamp === stamped ? undefined : stamp,
  };
}

async function purgeTables(tx: SqlTransaction, tables: readonly SearchedTable[]): Promise<void> {
  for (const alike of groupBy(tables, ({ relation }) => withLiterals(relation)).values()) {
    const known = alike.every(({ removed }) => removed)
      ? alike.flatMap(({ removed = [] }) => removed)
      : undefined;
    await purgeIfQuoted(tx, alike[0]?.relation as Fragment, known);
  }
}

function distinct(identifiers: readonly PersonalIdentifier[]): PersonalIdentifier[] {
  const identity = ({ text, alongside, place, linked, pseudonym, asUser }: PersonalIdentifier): string => {
    const origin = [place?.table.name, place?.column.name, linked?.open.relation.label, linked?.column];
    return JSON.stringify([text, alongside, origin, pseudonym, asUser]);
  };
  return [...new Map(identifiers.map((identifier) => [identity(identifier), identifier])).values()];
}

function relationsOf(tables: readonly SearchedTable[]): Fragment[] {
  return [...new Map(tables.map(({ relation }) => [withLiterals(relation), relation])).values()];
}

/**
 * Drops the identifiers that other rows have too, such as a city. In a column whose values people commonly share,
 * even a value that only this person had becomes ambiguous: the next customer may live there.
 */
async function comparedWithOthers(
  tx: Transaction,
  people: StoredTable | undefined,
  identifiers: readonly PersonalIdentifier[],
): Promise<Identifier[]> {
  const kept: Identifier[] = identifiers.filter(({ place, linked }) => !place && !linked);
  for (const alike of groupBy(
    identifiers,
    ({ linked }) => `${linked?.open.relation.label} ${linked?.column}`,
  ).values()) {
    const linked = alike[0]?.linked;
    if (!linked || tx.kind === 'memory') continue;
    const held = await heldInLinked(tx, linked, alike);
    kept.push(...alike.flatMap((identifier) => unlessHeld(identifier, held)));
  }
  for (const alike of groupBy(identifiers, ({ place }) => place?.column).values()) {
    const place = alike[0]?.place;
    if (!place) continue;
    const { history } = storageOf(tx).table(place.table);
    const texts = alike.map(({ text }) => text);
    const held = await history.heldValues(place.column, texts, maxRowsCompared);
    const { keys, values } = await history.countDistinct(place.column, maxRowsCompared);
    // Only in the subjects' own table does a repeated value mean several people. Elsewhere it may be one person's
    // rows.
    const isGroup = place.table.name === people?.name && values > 0 && keys >= 2 * values;
    const isUnique = keys >= minKeysForUnique && values >= keys;
    for (const identifier of alike) {
      const isAmbiguous = !isEmail(identifier.text) && (identifier.isAmbiguous || isGroup);
      kept.push(...unlessHeld({ ...identifier, isAmbiguous, isUnique }, held));
    }
  }
  return kept;
}

/** An email address leaves all text even if another person has it too. But a user of that name may be that person. */
function unlessHeld(identifier: PersonalIdentifier, held: ReadonlySet<string>): Identifier[] {
  if (!held.has(identifier.text)) return [identifier];
  return isEmail(identifier.text) ? [{ ...identifier, asUser: 'never' }] : [];
}

/** An email address is sought in the whole table, where it usually has an index. */
async function heldInLinked(
  tx: SqlTransaction,
  { open, column }: NonNullable<PersonalIdentifier['linked']>,
  identifiers: readonly Identifier[],
): Promise<Set<string>> {
  const texts = groupBy(
    identifiers.map(({ text }) => text),
    isEmail,
  );
  const [emails, others] = [texts.get(true)?.map((text) => [text]), texts.get(false)];
  return new Set([
    ...(emails
      ? ((await ownersIn(tx, { ...open, history: undefined }, [column], emails)).flat() as string[])
      : []),
    ...(others ? await valuesInUse(tx, open, column, others, maxRowsCompared) : []),
  ]);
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
  const grants = await securityStoreOf(tx).redact(redactor, names, (relations, lists) =>
    withoutErasedValues(tx, redactor, relations, lists),
  );
  return [...searched, ...grants, ...(await redactJobs(tx, redactor)), ...ofTables.flat()];
}

/**
 * Removes the rejects without a readable key that name a subject. Under a legal hold, those that mention a parent
 * stay: whether to keep them was decided with that parent.
 */
async function removeKeylessRejects(
  tx: Transaction,
  redactor: Redactor,
  table: StoredTable,
): Promise<number> {
  const stores = storageOf(tx).table(table);
  const candidates = await stores.rejects.find({ keyless: true, mayMatch: redactor.pattern });
  const naming = candidates.filter((reject) => {
    const values = valuesOfReject(reject);
    const texts = values.length > 0 ? values : [reject.record];
    return JSON.stringify(redactor.json(texts, 'any')) !== JSON.stringify(texts);
  });
  if (naming.length === 0) return 0;
  const hasHold = await hasLegalHold(tx, table.name);
  const removed = naming.filter(({ mentions }) => !hasHold || mentions.length === 0);
  removeRejects(stores, removed);
  await forgetUnmatchedCodes(tx, table.columns, removed.flatMap(valuesOfReject));
  return removed.length;
}

/** The tables whose planner statistics name a subject. Statistics can quote a row that is long gone. */
async function tablesWithQuotedNames(
  tx: SqlTransaction,
  relations: readonly Fragment[],
  finder: Redactor,
): Promise<SearchedTable[]> {
  const columns = await tx.query<{ place: string; quotes: string }>(sql`
    select place, quotes
    from unnest(${relations.map(withLiterals)}::regclass[]) with ordinality given (id, place),
         lateral (${quotingColumns(raw('given.id'))} offset 0) quoting
    where atttypid in ('text'::regtype, 'jsonb'::regtype) and quotes::text ~* ${finder.pattern}`);
  // Not `some`: every quote must be tried, because the finder notes the identifiers that it meets.
  const naming = columns.filter(
    ({ quotes }) => JSON.parse(quotes).filter((quote: string) => finder.finds(quote, 'any')).length > 0,
  );
  return naming.map(({ place }) => ({ relation: relations[Number(place) - 1] as Fragment, changed: false }));
}
