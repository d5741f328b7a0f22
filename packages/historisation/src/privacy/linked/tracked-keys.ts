import { type ColumnRules, columnRules, type OpenTable, openTracked, type Values } from '@red/audit/internal';
import type { SqlTransaction, Transaction, ValueType } from '@red/core';
import { trackedParent } from '../../model/privacy/tracked-parents.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { type SubjectTables, subjectTables } from '../ledger/subjects.js';
import { readLinksBelow } from './links-below.js';

/** Any other type counts as text. */
const valueTypes: Readonly<Record<string, ValueType>> = {
  smallint: 'integer',
  integer: 'integer',
  bigint: 'bigint',
  numeric: 'numeric',
  uuid: 'uuid',
  boolean: 'boolean',
  date: 'date',
  'timestamp with time zone': 'timestamp',
};

/** The definitions that stand for `root` if it is tracked, and for the linked tables that historised ones refer to. */
export async function trackedParents(tx: Transaction, root: string): Promise<StoredTable[]> {
  const links = await readLinksBelow(tx, root);
  if (tx.kind === 'memory' || links.length === 0) return [];
  const definitions = await storageOf(tx).catalog.definitions();
  const referred = new Set(definitions.flatMap(({ references }) => references.map(({ table }) => table)));
  const parents = new Map<string, StoredTable>();
  for (const { name, table, personal, stored } of links) {
    const isParent = stored.isSubject || (referred.has(name) && stored.rule.action !== 'detach');
    if (!isParent || stored.isDropped || parents.has(name) || definitions.some((each) => each.name === name))
      continue;
    const { relation } = await openTracked(tx, table, stored.isSubject ? stored.columns : []);
    const key = stored.isSubject ? stored.columns : relation.key;
    // The first parts of a subject's composite key stand for a group, such as a tenant.
    const marked =
      stored.isSubject && !key.some((part) => personal.includes(part)) ? key.slice(-1) : personal;
    const parts = key.map((part) => ({
      name: part,
      type: valueTypes[relation.columns.find((column) => column.name === part)?.historyType ?? ''] ?? 'text',
      personal: marked.includes(part),
    }));
    parents.set(name, trackedParent(name, parts));
  }
  return [...parents.values()];
}

export async function readSubjectTables(tx: Transaction, name: string): Promise<SubjectTables> {
  return subjectTables(name, await storageOf(tx).catalog.definitions(), await trackedParents(tx, name));
}

/** Gives the function that fits the pseudonym of a subject's key into the columns of the subjects' tracked table. */
export async function pseudonymFitter(
  tx: SqlTransaction,
  { relation }: OpenTable,
  columns: readonly string[],
): Promise<(key: Values, pseudonym: Values) => Values> {
  const rules = await columnRules(tx, relation.label);
  const parts = columns.map((name) => rules.find((column) => column.name === name));
  return (key, pseudonym) =>
    parts.map((column, index) => fitted(column, key[index] as string, pseudonym[index] as string));
}

/** A key stays if its column is generated, or has no room for pseudonyms. Such a key is a number that says nothing. */
function fitted(column: ColumnRules | undefined, key: string, pseudonym: string): string {
  if (!column || column.isFixed || column.base === 'int2' || column.category === 'E') return key;
  const { maxLength } = column;
  if (maxLength === null || pseudonym.length <= maxLength) return pseudonym;
  return maxLength >= 20 ? pseudonym.slice(0, maxLength) : pseudonym.slice(-maxLength);
}
