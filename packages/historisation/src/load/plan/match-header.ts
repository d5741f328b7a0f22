import { RedError, type Remedy, type Table } from '@red/core';
import { type Advice, advise, foldName, joinAdvice, remedy } from '@red/core/internal';
import { columnsByName, feedColumns } from '../../model/table/column-names.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LoadPlan } from './load-plan.js';

/** The position of each column and control field in a delivery's header, or -1. */
export interface HeaderMatch {
  readonly columns: readonly number[];
  /** The columns that every record must have, unless it is a delete marker. */
  readonly expected: readonly boolean[];
  readonly date: number;
  readonly sequence: number;
  readonly deleted: number;
  readonly validFrom: number;
  readonly validTo: number;
}

export function controlFields(plan: LoadPlan): (string | undefined)[] {
  const { table, dateColumn, sequenceColumn, deleted, validity = table.validity } = plan;
  return [dateColumn, sequenceColumn, validity?.from, validity?.to, deleted?.column];
}

export function knownNames(table: Table, plan: LoadPlan): (name: string) => boolean {
  const names = new Set(columnsByName(table, plan).keys());
  for (const field of [...controlFields(plan), ...(plan.ignoredNames ?? [])])
    if (field) names.add(foldName(field));
  return (name) => names.has(foldName(name));
}

/** The header's names that the table does not know. */
export function unknownNames(table: Table, plan: LoadPlan, header: readonly string[]): string[] {
  const isKnown = knownNames(table, plan);
  return header.filter((name) => !isKnown(name));
}

export function matchHeader(table: StoredTable, plan: LoadPlan, header: readonly string[]): HeaderMatch {
  const byName = columnsByName(table, plan);
  const folded = header.map(foldName);
  const positionsOf = (matches: (name: string) => boolean): number[] =>
    folded.flatMap((name, position) => (matches(name) ? [position] : []));
  const feed = new Set(feedColumns(table, plan).map(({ name }) => name));
  const expected = table.columns.map(({ name, optional }) => feed.has(name) && !optional);

  const places = table.columns.map(({ name }) => positionsOf((field) => byName.get(field) === name));
  const controlNames = controlFields(plan);
  // An option such as `dateColumn` may name the source's field, or the table's column that this field fills.
  const controls = controlNames.map((name) => {
    const direct = positionsOf((field) => name !== undefined && field === foldName(name));
    return direct.length > 0
      ? direct
      : (places[table.columns.findIndex((column) => column.name === name)] ?? []);
  });

  const needsOnlyKey = plan.partial || controls[4]?.length;
  // Objects lack the delete marker if none is a deletion. That is accepted unless an ignored field could be a misnamed marker.
  const needsMarker =
    !plan.changeLog &&
    ('repeatable' in plan.source || (plan.unknownColumns !== 'refuse' && hasUndeclared(table, plan, header)));
  const missing = [
    ...table.columns
      .filter(
        ({ name }, i) => expected[i] && !places[i]?.length && (!needsOnlyKey || table.key.includes(name)),
      )
      .map(({ name }) => name),
    ...controlNames
      .slice(0, needsMarker ? 5 : 4)
      .flatMap((name, i) => (name && !controls[i]?.length ? [name] : [])),
  ];
  const unknown = plan.unknownColumns === 'ignore' ? [] : unknownNames(table, plan, header);
  if (header.length > 0 && (missing.length > 0 || unknown.length > 0)) {
    throw headerMismatch(
      plan,
      missing,
      unknown,
      places.some((found) => found.length > 0),
    );
  }
  const twice = [...places, ...controls].find((found) => found.length > 1);
  if (twice) {
    const names = twice.map((position) => header[position] as string);
    throw new RedError(
      'DUPLICATE_COLUMN',
      `${plan.subject} has the columns ${quoted(names)}, which stand for the same one. History is unchanged. ` +
        'Remove or rename one of them.',
      { details: { columns: names } },
    );
  }

  const [date = -1, sequence = -1, validFrom = -1, validTo = -1, deleted = -1] = controls.map(
    (found) => found[0],
  );
  return {
    columns: places.map((found) => found[0] ?? -1),
    expected,
    date,
    sequence,
    deleted,
    validFrom,
    validTo,
  };
}

function hasUndeclared(table: StoredTable, plan: LoadPlan, header: readonly string[]): boolean {
  return (
    unknownNames({ ...table, columns: table.columns.filter(({ undeclared }) => !undeclared) }, plan, header)
      .length > 0
  );
}

function quoted(names: readonly string[]): string {
  const shown = names.slice(0, 20).map((name) => JSON.stringify(name.slice(0, 80)));
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '');
}

/** An optional column that a delivery lacks becomes NULL. In a delta that would wipe out values which have not changed. */
function adviceOnMissing({ mode, table, partial }: LoadPlan, missing: readonly string[]): Advice {
  const rename: Remedy = { kind: 'sourceName' };
  if (mode === 'delta' && !partial)
    return advise`each record of a delta replaces a whole row, so send every column, or pass ${remedy.option('partial', true)} to keep those that it lacks; if it has another name, ${rename}`;
  const mayBeOptional = missing.every((name) =>
    table.columns.some((column) => column.name === name && !table.key.includes(name)),
  );
  return mayBeOptional
    ? advise`${rename} or, only if the source has no such values on this date, ${{ kind: 'optionalColumn' }}`
    : advise`${rename}`;
}

/** Where no name matches, the header may be a row of data, which a message must not quote. */
export function headerMismatch(
  plan: LoadPlan,
  missing: readonly string[],
  unknown: readonly string[],
  anyKnown: boolean,
): RedError {
  const ifUnknown = advise`declare it, or pass ${remedy.option('unknownColumns', 'add')} to keep it or ${remedy.option('unknownColumns', 'ignore')} to leave it out`;
  const problems = [
    missing.length > 0 && advise`lacks ${quoted(missing)} (${adviceOnMissing(plan, missing)})`,
    !anyKnown &&
      advise`names none of its columns (check the header row and, in CSV, ${remedy.option('delimiter')})`,
    anyKnown && unknown.length > 0 && advise`has the undeclared ${quoted(unknown)} (${ifUnknown})`,
  ];
  return new RedError(
    missing.length > 0 ? 'MISSING_COLUMN' : 'UNKNOWN_COLUMN',
    advise`${plan.subject} ${joinAdvice(
      problems.filter((problem) => problem !== false),
      ', and ',
    )}. History is unchanged.`,
    { details: { missing, unknown: anyKnown ? unknown : [] } },
  );
}
