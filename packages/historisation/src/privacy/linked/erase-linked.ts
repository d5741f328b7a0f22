import {
  eraseTracked,
  holdsRow,
  type OpenTable,
  owning,
  printedValues,
  rowKeyOf,
  type TrackedCounts,
} from '@red/audit/internal';
import type { Fragment, Transaction } from '@red/core';
import { groupBy } from '../../model/batches.js';
import { namesOfRow } from '../../model/privacy/person-names.js';
import { purgeIfQuoted, type RemovedValues } from '../../store/postgres/purge-quoted.js';
import { storageOf } from '../../store/storage-of.js';
import type { FoundName } from '../text/erase-names.js';
import { identifiersOfLinkedValue, type PersonalIdentifier, subjectOf } from '../text/identifiers.js';
import { type ErasedOwner, findErasedRows, type KeysToSearch, type LinkedRows } from './find-linked.js';
import type { ScopedLink } from './links-below.js';
import { migrationRemainders, type Remainder, sharedRemainders } from './may-remain.js';

/** What an erasure did to the linked tables. */
export interface LinkedErasure {
  readonly tracked: Readonly<Record<string, TrackedCounts>>;
  /** The tables and history tables that it changed, by the qualified names that marts know. */
  readonly changed: ReadonlyMap<string, Fragment>;
  /** Columns whose statistics could not be replaced. */
  readonly staleColumns: readonly string[];
  readonly mayRemain: readonly Remainder[];
  /** The personal values that the rows had, and the names that they gave. */
  readonly identifiers: readonly PersonalIdentifier[];
  readonly personNames: readonly FoundName[];
}

/** Applies the ledger to the rows of linked tables and to their history. */
export async function eraseLinked(
  tx: Transaction,
  links: readonly ScopedLink[],
  keysOf: (table: string) => KeysToSearch,
): Promise<LinkedErasure> {
  const tracked = Object.fromEntries(links.map(({ table }) => [table, { rows: 0, entries: 0 }]));
  const changed = new Map<string, Fragment>();
  const staleColumns: string[] = [];
  if (tx.kind === 'memory')
    return { tracked, changed, staleColumns, mayRemain: [], identifiers: [], personNames: [] };

  const found = await findErasedRows(tx, links, keysOf, { lock: true });
  const printed = new Map<string, RemovedValues | undefined>();
  for (const [table, rows] of groupBy(found.rows, ({ row }) => row.table)) {
    const states = rows.flatMap(({ row }) => row.states);
    printed.set(table, await printedValues(tx, found.tables.get(table) as OpenTable, states));
  }
  for (const [table, counts] of await eraseTracked(tx, found, found.rows)) {
    tracked[table] = counts;
    const { relation, history, ...open } = found.tables.get(table) as OpenTable;
    if (counts.rows + counts.entries === 0) continue;
    if (!open.isDropped) changed.set(`${relation.schema}.${relation.name}`, open.table);
    if (history) changed.set(`${tx.db.schema('history')}.${open.tracked.historyName}`, history);
    for (const each of [...(open.isDropped ? [] : [open.table]), ...(history ? [history] : [])])
      staleColumns.push(...(await purgeIfQuoted(tx, each, printed.get(table))));
  }
  const definitions = found.rows.length > 0 ? await storageOf(tx).catalog.definitions() : [];
  const mayRemain = [...sharedRemainders(found, definitions), ...(await migrationRemainders(tx, found))];
  return { tracked, changed, staleColumns, mayRemain, ...personalTexts(found) };
}

function personalTexts({
  tables,
  rows,
}: LinkedRows<ErasedOwner>): Pick<LinkedErasure, 'identifiers' | 'personNames'> {
  const identifiers: PersonalIdentifier[] = [];
  const personNames: FoundName[] = [];
  for (const { row, matches } of rows) {
    const open = tables.get(row.table) as OpenTable;
    for (const [state, ofState] of matches) {
      const own = owning(ofState);
      for (const { link, holder } of own.some(({ isHeld }) => isHeld) ? [] : own) {
        const subject = subjectOf(holder.owner.erased);
        for (const column of link.personal.filter((name) => !link.columns.includes(name))) {
          const text = state.values.get(column);
          if (text)
            identifiers.push(
              ...identifiersOfLinkedValue(text, { open, column }, link.distance < 0 && subject),
            );
        }
        for (const name of namesOfRow(holder.owner.ruleOf(link), (column) => state.values.get(column))) {
          const key = rowKeyOf(open);
          const hasKey = key.length > 0 && key.every((part) => name.columns.includes(part));
          // A key stays with its row, which may be another person's by now.
          if (!hasKey || holder.given?.ranges) personNames.push({ ...name, subject, source: open });
          else if (state === row.states.findLast(holdsRow)) personNames.push({ ...name, subject });
        }
      }
    }
  }
  return { identifiers, personNames };
}
