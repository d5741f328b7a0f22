import { isDeepStrictEqual } from 'node:util';
import type { Database, Table } from '@red/core';
import { readValue } from '@red/core/internal';
import { correct, versions } from '@red/historisation';
import type { Assignment } from '../flag-values.js';
import { loadListing } from '../output/describe-runs.js';
import { describeCounts, describeNames } from '../output/describe-values.js';
import { usageError } from '../session/explain-error.js';
import { findColumn, findTableToChange, readKey } from '../session/find-table.js';
import type { Session } from '../session/session.js';

interface CorrectFlags {
  readonly set?: readonly Assignment[];
  readonly remove?: boolean;
  readonly from: string;
  readonly to?: string;
  readonly reason: string;
  readonly domain?: string;
  readonly nullMarker?: string;
}

type Values = Record<string, string | null>;

export async function correctRow(
  session: Session,
  flags: CorrectFlags,
  name: string,
  ...keyValues: string[]
): Promise<void> {
  const { set = [], remove, from, to, reason, domain, nullMarker } = flags;
  if (set.length === 0 && !remove)
    throw usageError('Say what is right: pass --set column=value, or --remove.');
  const db = await session.openToChange();
  const table = await findTableToChange(session, db, name);
  const key = readKey(table, keyValues, nullMarker);
  const given: Values = Object.fromEntries(
    set.map(([column, value]) => [findColumn(table, column), value === nullMarker ? null : value]),
  );
  if (table.key.some((column) => Object.hasOwn(given, column)))
    throw usageError('A key cannot be changed. Remove its row, and correct the other key.');

  const statement = remove
    ? { remove: key }
    : { row: { ...(await keptValues(db, table, key, given, flags)), ...given, ...key } };
  const about = { from, to, reason, domain, author: session.user, signal: session.signal };
  const result = await correct(db, table, { ...statement, ...about });
  const span = to === undefined ? `from ${from}` : `from ${from} to ${to}`;
  session.output.say(`Run ${result.id} corrected ${name} ${span}: ${describeCounts(result.counts)}.`);
  await session.printForPrograms(result, loadListing([result]));
}

/**
 * The values of the columns that are not set. A correction states a whole row, so each may have only one in the period.
 */
async function keptValues(
  db: Database,
  table: Table,
  key: Values,
  given: Values,
  flags: CorrectFlags,
): Promise<Record<string, unknown>> {
  const moment = (value: string): string => {
    const stored = readValue(table.businessTime, value, { timeZone: table.timeZone });
    if (typeof stored === 'string') return stored;
    throw usageError(`${JSON.stringify(value)} ${stored?.reason ?? 'is empty'}. Nothing was changed.`);
  };
  const from = moment(flags.from);
  // Without --to, a correction lasts until the next delivery, unless the table's rows have their own validity.
  const to = flags.to === undefined ? (table.validity ? '9999-12-31' : from) : moment(flags.to);
  const domain = flags.domain ?? table.domains[0]?.name;
  const rows = (await versions(db, table, key, { domain }))
    .filter(
      (version) => moment(version.to) > from && (moment(version.from) <= from || moment(version.from) < to),
    )
    .map(({ row }) => row);

  const kept = table.columns.filter(({ name }) => !Object.hasOwn(given, name) && !table.key.includes(name));
  const [first] = rows;
  if (!first) return {};
  const varying = kept.filter(({ name }) => rows.some((row) => !isDeepStrictEqual(row[name], first[name])));
  if (varying.length === 0) return first;
  throw usageError(
    `In that time the key has several values of ${describeNames(varying.map(({ name }) => name))}. Nothing was changed. ` +
      'Set them too, or correct each version that `red history` lists by itself.',
  );
}
