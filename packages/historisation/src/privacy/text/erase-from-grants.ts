import { isDeepStrictEqual } from 'node:util';
import { identifier, sql, type Transaction } from '@red/core';
import { encodeField, readValue } from '@red/core/internal';
import { erasedMark, type Redactor } from '@red/surrogate-keys/internal';
import { type AcceptedValues, isAttribute } from '../../model/access/entitlement.js';
import { subjectLinks } from '../../model/privacy/subject-links.js';
import { securedName, securedTable, type TableFilter } from '../../model/table/secured-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { storedMarts } from '../../views/marts/stored-mart.js';
import { findErasedSubjects } from '../ledger/find-entries.js';

/**
 * A grant's lists of values without those that stand for an erased person. `relations` are those that the grant is
 * on. A list that loses its last value stays, empty, and so gives no rows.
 */
export async function withoutErasedValues(
  tx: Transaction,
  redactor: Redactor,
  relations: readonly string[],
  lists: AcceptedValues,
): Promise<AcceptedValues> {
  if (redactor.isEmpty) return lists;
  const tables = await storageOf(tx).catalog.definitions();
  const kept = { ...lists };
  for (const [name, values] of Object.entries(lists)) {
    if (isAttribute(values)) continue;
    const [found] = tables
      .filter((table) => relations.includes(securedName(table.name)))
      .flatMap((table) => securedTable(table, tables).filters.map((filter) => ({ table, filter })))
      .filter(({ filter }) => [filter.id, filter.name, ...filter.column.formerNames].includes(name));
    const erased = found
      ? await erasedInTable(tx, redactor, found, values, tables)
      : await erasedElsewhere(tx, redactor, relations, name, values);
    kept[name] = values.filter((value) => !erased.has(value));
  }
  return kept;
}

/**
 * The values to remove from a filter on a table. For a column that holds subjects' keys, the ledger decides. A value
 * that the redactor finds is removed only if no row has it any more.
 */
async function erasedInTable(
  tx: Transaction,
  redactor: Redactor,
  { table: granted, filter: { column, hops } }: { table: StoredTable; filter: TableFilter },
  values: readonly string[],
  tables: readonly StoredTable[],
): Promise<Set<string>> {
  // The filter's column may be in a parent of the table.
  const table = hops.at(-1)?.parent ?? granted;
  const stored = values.flatMap((value) => {
    const text = readValue(column.type, value, { timeZone: table.timeZone });
    return typeof text === 'string' ? [{ value, text }] : [];
  });
  const erased = new Set<string>();
  const keyed = [{ table: table.name, columns: table.key }, ...subjectLinks(table, tables)].filter(
    ({ columns }) => isDeepStrictEqual(columns, [column.name]),
  );
  const keys = stored.map(({ text }) => encodeField(text));
  for (const link of keyed) {
    const found = await findErasedSubjects(tx, link.table, keys);
    for (const { value, text } of stored) if (found.has(encodeField(text))) erased.add(value);
  }
  const isNaming = (text: string): boolean => {
    // In a column of keys only the whole value counts: `CUST-1-2` is another key than `CUST-1`.
    if (keyed.length > 0) return redactor.text(text, 'shared') === erasedMark;
    return redactor.names(text, column.personal ? 'listed' : 'shared', column.name);
  };
  const naming = stored.filter(({ value, text }) => !erased.has(value) && isNaming(text));
  if (naming.length === 0) return erased;
  const texts = naming.map(({ text }) => text);
  const held = await storageOf(tx).table(table).history.heldValues(column, texts);
  for (const { value, text } of naming) if (!held.has(text)) erased.add(value);
  return erased;
}

/** The same for a filter on a mart, or for one that no longer exists. */
async function erasedElsewhere(
  tx: Transaction,
  redactor: Redactor,
  relations: readonly string[],
  filter: string,
  values: readonly string[],
): Promise<Set<string>> {
  const marts = tx.kind === 'memory' ? [] : await storedMarts(tx);
  const mart = marts.find(({ name }) => relations.includes(`apv.${name}`));
  const column = mart?.rowsBy.find((each) => filter === each || filter === `${each}:instant`);
  const kind = column === 'id' ? 'about' : 'listed';
  const naming = new Set(values.filter((value) => redactor.names(value, kind, filter)));
  if (naming.size === 0 || tx.kind === 'memory' || !mart || !column) return naming;
  const held = await tx.query<{ value: string }>(sql`
    select distinct ${identifier(column)}::text as value from ${tx.db.name('apb', mart.name)}
    where ${identifier(column)}::text = any(${[...naming]}::text[])`);
  for (const { value } of held) naming.delete(value);
  return naming;
}
