import { RedError, type Table } from '@red/core';
import { CsvWriter, defaultDomain, foldName } from '@red/core/internal';
import type { LoadPlan } from '../load/plan/load-plan.js';
import { timeColumns } from '../model/records/version-query.js';
import { columnsByName } from '../model/table/column-names.js';
import { BusinessTime } from '../model/timeline/business-time.js';
import type { CoveredTime } from './covered-time.js';
import { guardColumn } from './text-writers.js';

// An exported version becomes the records of an ordinary delta. A table with its own validity takes it as it is. Any
// other gets a change log: the row on the version's first date, and a deletion on its end, which a next version outranks.

type Fields = Record<string, unknown>;

/** An event that an edit has stretched over more dates than this would fill the table with statements. */
const maxEventDates = 100_000;

export function importFailed(table: Table, problem: string): RedError {
  return new RedError('IMPORT_FAILED', `Nothing was imported into table "${table.name}". ${problem}.`);
}

/** How a load reads the records of `recordMaker`. Their own fields have names that no column can have. */
export function readingOf({
  validity,
  events,
}: Table): Pick<LoadPlan, 'validity' | 'dateColumn' | 'sequenceColumn' | 'deleted'> {
  if (validity) return { validity: { from: 'bdate_from', to: 'bdate_to', end: 'exclusive' } };
  if (events) return { dateColumn: 'bdate_from' };
  return {
    dateColumn: 'bdate_from',
    sequenceColumn: 'stated_sequence',
    deleted: { column: 'stated_kind', value: ['absent'] },
  };
}

/** The domain of an exported version. It refuses a record that is no version, or that fits no domain of the table. */
export function domainOfVersion(table: Table, version: Fields): string {
  if (!('bdate_from' in version && 'bdate_to' in version && 'opened_run' in version))
    throw importFailed(table, 'The file is no export of a history. Export the table again, with its history');
  const domain = String(withoutGuard(version.bdomain, version) ?? defaultDomain);
  if (
    table.domains.length === 0 ? domain === defaultDomain : table.domains.some(({ name }) => name === domain)
  )
    return domain;
  throw importFailed(
    table,
    'The file has a domain that the table does not have. Use the definition of the exported table',
  );
}

/** False for a version of `history: 'ever'` that a later run has closed. */
export function isBelieved({ closed_run: closedRun }: Fields): boolean {
  return closedRun === undefined || closedRun === null;
}

function withoutGuard(value: unknown, version: Fields): unknown {
  const isGuarded =
    version[guardColumn] === 'true' && typeof value === 'string' && CsvWriter.looksGuarded(value);
  return isGuarded ? value.slice(1) : value;
}

/** For each field of the file that is a column, the name under which the domain takes it. Unset if it does not. */
function namesInDomain(
  table: Table,
  domain: string,
  version: Fields,
): [field: string, name: string | undefined][] {
  const byName = columnsByName(table, { domain });
  const own = new Set<string>([...timeColumns, guardColumn]);
  return Object.keys(version).flatMap((field): [string, string | undefined][] => {
    const name = guardColumn in version && CsvWriter.looksGuarded(field) ? field.slice(1) : field;
    const isColumn = table.columns.some((column) => column.name === name);
    // The load decides about a field that is no column, such as one that has been renamed.
    if (!isColumn) return own.has(name) ? [] : [[field, name]];
    // The source's name for one column can be the own name of another.
    const alias =
      byName.get(foldName(name)) === name ? name : [...byName].find(([, each]) => each === name)?.[0];
    return [[field, alias]];
  });
}

/** Gives the function that turns an exported version of this domain into records, and adds it to `covered`. */
export function recordMaker(
  table: Table,
  domain: string,
  covered: CoveredTime,
): (version: Fields) => Fields[] {
  const time = new BusinessTime(table);
  let names: ReturnType<typeof namesInDomain> | undefined;

  function momentOf(version: Fields, name: string): string {
    const moment = time.read(version[name], { timeZone: 'UTC' });
    if (typeof moment === 'string') return moment;
    throw importFailed(
      table,
      `A value of ${name} is no ${table.businessTime}. Use the definition of the exported table`,
    );
  }

  return (version) => {
    names ??= namesInDomain(table, domain, version);
    const row: Fields = {};
    for (const [field, name] of names) {
      if (name !== undefined) row[name] = withoutGuard(version[field], version);
      else if (version[field] !== null)
        throw importFailed(
          table,
          `Domain "${domain}" has values in column "${field}". Add it to the domain's columns`,
        );
    }
    const [from, to] = [momentOf(version, 'bdate_from'), momentOf(version, 'bdate_to')];
    if (from >= to)
      throw importFailed(table, 'A version does not end after it starts. Export the table again');
    covered.add(from, to);
    if (table.validity) return [{ ...row, bdate_from: from, bdate_to: to }];

    if (table.events) {
      const records: Fields[] = [];
      for (let date = from; date < to; date = time.next(date)) {
        if (records.push({ ...row, bdate_from: date }) > maxEventDates)
          throw importFailed(
            table,
            'An event lasts for more than 100,000 dates. Use the definition of the exported table',
          );
      }
      return records;
    }
    const start = { ...row, bdate_from: from, stated_sequence: 1, stated_kind: 'row' };
    return to === time.openEnd
      ? [start]
      : [start, { ...row, bdate_from: to, stated_sequence: 0, stated_kind: 'absent' }];
  };
}
