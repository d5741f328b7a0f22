import { type TableName, trackedTables } from '@red/audit';
import { type OpenTable, openTracked, ownersIn } from '@red/audit/internal';
import {
  type Database,
  encodeFields,
  migrate,
  RedError,
  type SqlDatabase,
  type Table,
  type Transaction,
} from '@red/core';
import { advise, decodeFields, remedy } from '@red/core/internal';
import {
  checkTable,
  holdsKnownKeys,
  keyDomainOf,
  openLinked,
  readLinksBelow,
  storedLinks,
} from '@red/historisation/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { gdprFormat } from '../format/gdpr-format.js';

/** A table of people: the definition of a historised table, or the name of a tracked one. */
export type SubjectTable = Table | TableName;

export function isHistorised(table: SubjectTable): table is Table {
  return typeof table !== 'string' && typeof (table as { schema?: unknown })?.schema !== 'string';
}

/** Installs this package's tables. It refuses an in-memory database, which cannot track tables. */
export async function withTracking(db: Database): Promise<SqlDatabase> {
  await trackedTables(db);
  await migrate(db, gdprFormat);
  return db as SqlDatabase;
}

/** The name that the ledger has for a table of subjects. It also installs this package's tables. */
export async function openSubjects(db: Database, table: SubjectTable): Promise<string> {
  if (isHistorised(table)) {
    checkTable(table);
    await migrate(db, gdprFormat);
    return table.name;
  }
  return (await withTracking(db)).transaction(
    async (tx) => {
      const { label } = (await openTracked(tx, table)).relation;
      const own = (await storedLinks(tx)).find((link) => link.isSubject && link.table === label);
      if (own) return own.subject;
      const message = advise`${label} is not a table of people. Nothing was changed. First call ${remedy.call('defineSubject')}.`;
      throw new RedError('TABLE_NOT_FOUND', message, { details: { table: label } });
    },
    { restartable: true },
  );
}

/** The encoded keys of subjects that tracked tables have or had, if the subjects' table is tracked itself. */
export async function keysInTracked(
  tx: Transaction,
  root: string,
  among?: readonly string[],
): Promise<Set<string>> {
  const links = await readLinksBelow(tx, root);
  const found = new Set<string>();
  if (tx.kind === 'memory' || !links.some(({ stored }) => stored.isSubject)) return found;
  const tables = await openLinked(tx, links);
  for (const { table, columns } of links.filter(
    (link) => link.stored.subject === root && holdsKnownKeys(link, links),
  )) {
    const sought = among?.filter((key) => !found.has(key)).map(decodeFields);
    if (sought?.length === 0) break;
    for (const key of await ownersIn(tx, tables.get(table) as OpenTable, columns, sought))
      found.add(encodeFields(key));
  }
  return found;
}

/** How many of these encoded keys have no number yet, but are in a tracked table. */
export async function countOnlyTracked(
  tx: Transaction,
  root: string,
  keys: readonly string[],
): Promise<number> {
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(root), keys);
  const unnumbered = keys.filter((_, index) => bsks[index] === undefined);
  return unnumbered.length > 0 ? (await keysInTracked(tx, root, unnumbered)).size : 0;
}
