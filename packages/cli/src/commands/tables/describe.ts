import type { Database, TableDefinition } from '@red/core';
import type { StoredTable } from '@red/historisation';
import type { StoredMart } from '@red/historisation/internal';
import { definitionOf } from '../../output/definition-of.js';
import { literal, printDefinition } from '../../output/definitions-module.js';
import { countOf, describeNames } from '../../output/describe-values.js';
import { byLines, type Listing } from '../../output/print-listing.js';
import { usageError } from '../../session/explain-error.js';
import { findRelation, readCatalogue } from '../../session/find-relation.js';
import type { Session } from '../../session/session.js';
import { tableFacts } from './table-facts.js';

interface DescribeFlags {
  readonly mart?: boolean;
  readonly definition?: boolean;
}

export async function describe(session: Session, flags: DescribeFlags, name: string): Promise<void> {
  const db = await session.openToRead();
  const found = findRelation(await readCatalogue(db), name, flags.mart ?? false);
  if ('table' in found) return (flags.definition ? printStored : describeTable)(session, found.table, db);
  if (flags.definition)
    throw usageError(`"${name}" is a mart, and --definition is for tables. Leave it out.`);
  return describeMart(session, found.mart);
}

async function printStored(session: Session, table: StoredTable): Promise<void> {
  await printDefinition(session.output, session.flags.format, definitionOf(table));
  const checked = table.columns.filter((column) => column.checked).map(({ name }) => name);
  if (checked.length > 0)
    session.output.say(
      `Note: The checks of ${describeNames(checked)} are code, which is not stored. Add them.`,
    );
  const rules = (table.checks ?? []).filter(({ kind }) => kind === 'rule').map(({ name }) => name);
  if (rules.length > 0)
    session.output.say(`Note: The rules ${describeNames(rules)} are code, which is not stored. Add them.`);
}

/** A setting in the words of a definition, such as `personal` or `tracked: false`. */
function describeSettings(settings: object): string[] {
  return Object.entries(settings).map(([name, value]) =>
    value === true ? name : `${name}: ${literal(value)}`,
  );
}

function columnListing(
  key: readonly string[],
  columns: TableDefinition['columns'],
): Listing<readonly unknown[]> {
  const lines = Object.entries(columns).map(([name, column]) => {
    const { type, ...settings } = typeof column === 'string' ? { type: column } : column;
    return [name, type, [...(key.includes(name) ? ['key'] : []), ...describeSettings(settings)].join(', ')];
  });
  return byLines(['column', 'type', 'settings'], lines);
}

async function describeTable(session: Session, table: StoredTable, db: Database): Promise<void> {
  const facts = await tableFacts(db, table, session.signal);
  const { name, key, columns, computed, ...settings } = definitionOf(table);
  if (session.flags.format === 'table') {
    const { rows, lastLoad } = facts;
    const loaded = lastLoad
      ? `Its last load is run ${lastLoad.run}, for ${lastLoad.businessDate}`
      : 'It has no load';
    await session.output.writeLines([
      `Table ${name} has ${countOf(rows, 'row')} today. ${loaded}.`,
      ...describeSettings(settings),
      '',
    ]);
  }
  const { shapes: _, ...stored } = table;
  await session.printResult(
    { kind: 'table', ...stored, ...facts },
    columnListing(key, { ...columns, ...computed }),
  );
}

async function describeMart(session: Session, mart: StoredMart): Promise<void> {
  const { name, key, sql, materialised, rowsBy, subject, reads } = mart;
  if (session.flags.format === 'table') {
    const inputs = describeNames([...reads.tables, ...reads.marts, ...reads.others]) || 'no table';
    await session.output.writeLines([
      `Mart ${name} is ${materialised ? 'materialised' : 'a view'}, and reads ${inputs}.`,
      ...describeSettings({ ...(rowsBy.length > 0 && { rowsBy }), ...(subject && { subject }) }),
      ...sql.trim().split(/\r?\n/),
      '',
    ]);
  }
  const columns = mart.columns.map(({ name, type, personal, sensitive }) => [
    name,
    { type, ...(personal && { personal }), ...(sensitive && { sensitive }) },
  ]);
  await session.printResult({ kind: 'mart', ...mart }, columnListing(key, Object.fromEntries(columns)));
}
