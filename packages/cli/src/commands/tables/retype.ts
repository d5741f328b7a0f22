import type { ValueType } from '@red/core';
import { codecs } from '@red/core/internal';
import { type RetypeOptions, retypeColumns } from '@red/historisation';
import { byProperties } from '../../output/print-listing.js';
import { usageError } from '../../session/explain-error.js';
import { findColumn, findTable } from '../../session/find-table.js';
import type { Session } from '../../session/session.js';

export async function retype(
  session: Session,
  { dryRun, dropLeadingZeros, formats = {} }: RetypeOptions,
  name: string,
  ...assignments: string[]
): Promise<void> {
  const { output } = session;
  const given = assignments.map(columnAndType);
  const db = await session.openToChange();
  const table = await findTable(db, name);
  const byColumn = <Value>(entries: [string, Value][]): Record<string, Value> =>
    Object.fromEntries(entries.map(([column, value]) => [findColumn(table, column), value]));
  const options = { dryRun, dropLeadingZeros, formats: byColumn(Object.entries(formats)) };
  const changes = await retypeColumns(db, name, byColumn(given), options);

  for (const { table, column, from, to } of changes)
    output.say(`Column ${column} of table ${table} ${dryRun ? 'can go' : 'went'} from ${from} to ${to}.`);
  if (changes.length === 0) output.say('The columns have these types already.');
  if (dryRun) output.say('This was a dry run. Nothing was changed.');
  const configured = (await session.warehouse())?.tables ?? [];
  if (!dryRun && changes.some((change) => configured.some((each) => each.name === change.table)))
    output.say('Give the columns the same types in red.config.ts.');
  await session.printForPrograms(changes, byProperties(changes, ['table', 'column', 'from', 'to']));
}

function columnAndType(text: string): [string, ValueType] {
  const [, column, type = ''] = /^(.+)=([^=]*)$/s.exec(text) ?? [];
  if (column !== undefined && Object.hasOwn(codecs, type)) return [column, type as ValueType];
  throw usageError(
    `Write each column as column=type, with one of these types: ${Object.keys(codecs).join(', ')}.`,
  );
}
