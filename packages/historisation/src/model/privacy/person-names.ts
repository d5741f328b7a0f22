import { encodeFields } from '@red/core';
import { decodeField, nullField } from '@red/core/internal';
import type { ErasureRule } from '../records/privacy-records.js';
import type { StoredTable } from '../table/stored-table.js';

/** A name that a person has outside their rows: as a user, or as a key in one of the application's key domains. */
export interface PersonName {
  /** Unset for the name of a user. */
  readonly keyDomain: string | undefined;
  /** The user's name, or the encoded key. */
  readonly text: string;
  readonly columns: readonly string[];
  readonly values: readonly string[];
}

type Naming = Pick<ErasureRule, 'actor' | 'keyDomains'>;

const placeholder = /\{([^{}]+)\}/g;

/** A text without a placeholder is the name of a column. */
function columnsOfTemplate(template: string): string[] {
  const named = [...template.matchAll(placeholder)].map(([, name]) => name as string);
  return named.length > 0 ? named : [template];
}

/** For each name that a rule declares, the columns that it is made of. */
export function namingColumns({ actor = [], keyDomains = {} }: Naming): (readonly string[])[] {
  return [...actor.map(columnsOfTemplate), ...Object.values(keyDomains)];
}

/** The names that a row gives its person. There is none where a column has no value. */
export function namesOfRow(
  { actor = [], keyDomains = {} }: Naming,
  valueIn: (column: string) => string | null | undefined,
): PersonName[] {
  function named(
    keyDomain: string | undefined,
    columns: readonly string[],
    textOf: (values: string[]) => string,
  ): PersonName[] {
    const values = columns.flatMap((column) => valueIn(column) ?? []);
    return values.length === columns.length ? [{ keyDomain, text: textOf(values), columns, values }] : [];
  }
  const filled = (template: string, [only = '']: string[]): string =>
    template.match(placeholder)
      ? template.replace(placeholder, (_, column: string) => valueIn(column) as string)
      : only;
  return [
    ...actor.flatMap((template) =>
      named(undefined, columnsOfTemplate(template), (values) => filled(template, values)),
    ),
    ...Object.entries(keyDomains).flatMap(([domain, columns]) => named(domain, columns, encodeFields)),
  ];
}

/** The same for the encoded fields of a historised row. A rule may know a column by a former name. */
export function namesOfFields(
  rule: Naming,
  { columns }: StoredTable,
  fields: readonly string[],
): PersonName[] {
  return namesOfRow(rule, (name) => {
    const position = columns.findIndex((column) => column.name === name || column.formerNames.includes(name));
    return decodeField(fields[position] ?? nullField);
  });
}
