import type { Table } from '@red/core';
import { tableSummaries } from '@red/historisation/internal';
import { mergeChoices } from '../model/choices.js';
import { tablesOf } from '../model/judge-health.js';
import { withSources } from '../model/lineage.js';
import type { KnownTable, MirrorRecord, Setup } from '../model/mirror-record.js';
import { type NamedTable, nameTables } from '../model/name-tables.js';
import type { Definitions } from '../model/plan-tables.js';
import { labelOf, type SourceTable } from '../model/source-table.js';
import { storedMirrors } from '../store/mirror-store.js';
import type { MirrorRequest } from './mirror-run.js';

interface ChosenTables extends Definitions {
  readonly tables: readonly NamedTable[];
}

/** Names the tables that the options choose. A table of the warehouse that something else loads is never taken. */
export async function chooseTables(
  { db, declared: given }: Pick<MirrorRequest, 'db' | 'declared'>,
  { name, setup }: Pick<MirrorRecord, 'name' | 'setup'>,
  sources: readonly SourceTable[],
): Promise<ChosenTables> {
  const stored = await tableSummaries(db);
  const { choices } = setup;
  const isGiven = (table: string): boolean => given.some((each) => each.name === table);
  const declared = [
    ...given,
    ...(choices.declared ?? []).flatMap((table) => (isGiven(table) ? [] : (stored.get(table)?.table ?? []))),
  ];
  const others = (await storedMirrors(db)).filter((other) => other.name !== name && other.setup.slot);
  const elsewhere = new Set(others.flatMap((other) => tablesOf(other.setup).tables));
  const tables = nameTables(withSources(setup.tables, sources), setup, {
    isForeign(table, isAsked) {
      const summary = stored.get(table);
      const isHandedOver = isGiven(table) && (isAsked || !summary?.hasRuns);
      return elsewhere.has(table) || (summary !== undefined && !setup.owned.includes(table) && !isHandedOver);
    },
    isPersonal(table) {
      const summary = stored.get(table);
      return (
        summary !== undefined && (summary.hasErased || summary.table.columns.some(({ personal }) => personal))
      );
    },
  });
  const keptOut = [
    ...droppedColumns(setup, stored),
    ...tables.flatMap((table) => withheldColumns(table, declared)),
  ];
  return { tables, stored, declared, choices: mergeChoices(choices, { visible: choices.visible, keptOut }) };
}

/** A new history of known rows lacks the columns that the old one lacked, unless the user defines it. */
function withheldColumns({ source, name, target, origin }: NamedTable, declared: readonly Table[]): string[] {
  if (
    name === undefined ||
    target ||
    !origin ||
    origin.target === name ||
    declared.some((table) => table.name === name)
  )
    return [];
  const columns = source.columns.filter(
    (column) => origin.withheld.includes(column.name) && !source.key.includes(column.number),
  );
  return columns.map((column) => `${labelOf(source)}.${column.name}`);
}

/** The source columns that `dropColumn` has removed from history. */
function droppedColumns({ tables }: Setup, stored: Definitions['stored']): string[] {
  return tables.flatMap(({ source, target }) => {
    const ids = stored.get(target?.name ?? '')?.table.columns.map(({ id }) => id);
    const isDropped = (id: string | undefined): boolean => id !== undefined && ids?.includes(id) === false;
    return source.columns
      .filter(({ number }) => isDropped(target?.columns[number]))
      .map(({ name }) => `${labelOf(source)}.${name}`);
  });
}

/** Leaves a name only to the tables that take changes. The others begin with a snapshot's description. */
export function withRowsOnly({ tables, stored }: ChosenTables): NamedTable[] {
  const hasRows = ({ target }: KnownTable): boolean =>
    target !== undefined && target.rows !== 'none' && stored.has(target.name);
  return tables.map((table) => (hasRows(table) ? table : { ...table, name: undefined }));
}
