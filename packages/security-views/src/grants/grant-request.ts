import { RedError, type Table } from '@red/core';
import { checkInput, identifierProblem, invalidOptions, isStorable } from '@red/core/internal';
import { type MaskLevel, securedName } from '@red/historisation/internal';
import { z } from 'zod';
import { securityLimits } from '../limits.js';
import { isMart, type Mart } from '../marts/define-mart.js';

export type Mask = Exclude<MaskLevel, 'clear'>;
export type ListedValue = string | number | bigint | boolean | Date;

/** Exactly one of a table, a mart and a group of tables. */
export interface Target {
  readonly table?: Table | Mart | string | undefined;
  readonly mart?: Mart | string | undefined;
  readonly group?: string | undefined;
}

/** Kept in the history of grants. */
export interface Attribution {
  readonly author?: string | undefined;
  readonly reason?: string | undefined;
}

export interface GrantRequest extends Target, Attribution {
  readonly role: string;
  /** For `rowsBy` columns, the values that a row must have in each. Unset, all rows. */
  readonly rows?: Readonly<Record<string, readonly ListedValue[]>> | undefined;
  /** Personal and sensitive columns that are shown in these rows. */
  readonly reveal?: readonly string[] | undefined;
  /** Those that are shown through a mask. */
  readonly mask?: Readonly<Record<string, Mask>> | undefined;
}

/** What a grant says, by the names that the columns had then. */
export interface Terms {
  readonly rows: Readonly<Record<string, readonly string[]>>;
  readonly reveal: readonly string[];
  readonly mask: Readonly<Record<string, Mask>>;
}

export const name = z.string().superRefine((given, context) => {
  const problem = identifierProblem(given);
  if (problem) context.addIssue(problem);
});
export const roleName = name;

const text = z.string().refine(isStorable, 'cannot be stored');
const named = z.union([
  name,
  z.custom<Table | Mart>((given) => name.safeParse((given as Table)?.name).success),
]);
const listedValue = z
  .union([
    text,
    z.number().refine((n) => Math.abs(n) <= Number.MAX_SAFE_INTEGER),
    z.bigint(),
    z.boolean(),
    z.date(),
  ])
  .transform((value) => (value instanceof Date ? value.toJSON() : String(value)));

export const targetShape = {
  table: named.optional(),
  mart: z.union([name, z.custom<Mart>(isMart)]).optional(),
  group: name.optional(),
};
export const attributionShape = { author: text.optional(), reason: text.optional() };

const requestSchema = z.strictObject({
  role: roleName.refine(
    (role) => role !== 'public',
    'grant to a role of your own, and make others its members',
  ),
  ...targetShape,
  ...attributionShape,
  // zod drops this key without a word, which would open all rows.
  rows: z
    .custom((given) => !Object.hasOwn(Object(given), '__proto__'), 'names no column')
    .pipe(z.record(z.string(), z.array(listedValue)))
    .default({}),
  reveal: z.array(text).default([]),
  mask: z.record(text, z.enum(['partial', 'hash', 'year'])).default({}),
});

export function checkGrantRequest(
  request: GrantRequest,
): Attribution & { role: string; target: string; terms: Terms } {
  const { role, author, reason, rows, reveal, mask, ...target } = checkInput(
    requestSchema,
    request,
    'The grant',
  );
  if (Object.values(rows).flat().length > securityLimits.listedValues) {
    throw new RedError(
      'LIMIT_EXCEEDED',
      `A grant lists at most ${securityLimits.listedValues} values. Nothing was changed. Filter on a coarser column.`,
    );
  }
  const sorted = (items: readonly string[]): string[] => [...new Set(items)].sort();
  const lists = Object.entries(rows).map(([column, values]) => [column, sorted(values)]);
  const terms = { rows: Object.fromEntries(lists), reveal: sorted(reveal), mask };
  return { role, author, reason, target: targetOf(target), terms };
}

/** As it is stored: `psv.customer`, `apv.revenue` or `group.sales`. */
export function targetOf({ table, mart, group }: Target): string {
  const nameOf = (given: Table | Mart | string): string => (typeof given === 'string' ? given : given.name);
  const [target, ...more] = [
    table && (isMart(table) ? `apv.${table.name}` : securedName(nameOf(table))),
    mart && `apv.${nameOf(mart)}`,
    group && `group.${group}`,
  ].filter((each) => each !== undefined);
  if (target && more.length === 0) return target;
  throw invalidOptions('Name exactly one of table, mart and group');
}

export function splitTarget(target: string): { kind: 'table' | 'mart' | 'group'; name: string } {
  const kind = target.startsWith('psv.') ? 'table' : target.startsWith('apv.') ? 'mart' : 'group';
  return { kind, name: target.slice(target.indexOf('.') + 1) };
}
