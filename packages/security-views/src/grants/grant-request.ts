import { RedError, type Table } from '@red/core';
import { checkInput, dateOption, invalidOptions, isDate, isStorable } from '@red/core/internal';
import {
  type Attribution,
  isAttribute,
  type ListedValue,
  type MaskLevel,
  type NewGrant,
  nameSchema,
  type ReaderAttribute,
  securedName,
} from '@red/historisation/internal';
import { z } from 'zod';
import { securityLimits } from '../limits.js';
import { isMart, type Mart } from '../marts/define-mart.js';

/** A way to show part of a protected value: its last characters, its hash or its year. */
export type Mask = Exclude<MaskLevel, 'clear'>;

/** Exactly one of a table, a mart and a group of tables. */
export interface Target {
  readonly table?: Table | Mart | string | undefined;
  readonly mart?: Mart | string | undefined;
  readonly group?: string | undefined;
}

/** What `grant` gives, and to which role. */
export interface GrantRequest extends Target, Attribution {
  readonly role: string;
  /**
   * The values that a row must have in each of these `rowsBy` columns: a list, or those of an attribute of the reader.
   * Without it, all rows.
   */
  readonly rows?: Readonly<Record<string, readonly ListedValue[] | ReaderAttribute>> | undefined;
  /** Personal and sensitive columns that are shown in these rows. */
  readonly reveal?: readonly string[] | undefined;
  /** Personal and sensitive columns that are shown through a mask. */
  readonly mask?: Readonly<Record<string, Mask>> | undefined;
}

const text = z.string().refine(isStorable, 'cannot be stored');
const named = z.union([
  nameSchema,
  z.custom<Table | Mart>((given) => nameSchema.safeParse((given as Table)?.name).success),
]);
const listedValue = z
  .union([
    text,
    z.number().refine((n) => Math.abs(n) <= Number.MAX_SAFE_INTEGER),
    z.bigint(),
    z.boolean(),
    dateOption,
  ])
  .transform((value) => (isDate(value) ? value.toJSON() : String(value)));

export const targetShape = {
  table: named.optional(),
  mart: z.union([nameSchema, z.custom<Mart>(isMart)]).optional(),
  group: nameSchema.optional(),
};
export const attributionShape = { author: text.optional(), reason: text.optional() };

const requestSchema = z.strictObject({
  role: nameSchema.refine(
    (role) => role !== 'public',
    'grant to a role of your own, and make others its members',
  ),
  ...targetShape,
  ...attributionShape,
  // zod silently drops this key, and a grant without a filter would show all rows.
  rows: z
    .custom((given) => !Object.hasOwn(Object(given), '__proto__'), 'names no column')
    .pipe(
      z.record(
        z.string(),
        z.union(
          [z.array(listedValue), z.strictObject({ attribute: nameSchema })],
          "must be a list of values, or { attribute: 'name' }",
        ),
      ),
    )
    .default({}),
  reveal: z.array(text).default([]),
  mask: z.record(text, z.enum(['partial', 'hash', 'year'])).default({}),
});

export function checkGrantRequest(request: GrantRequest): NewGrant {
  const checked = checkInput(requestSchema, request, 'The grant');
  const { role, author, reason, rows, reveal, mask } = checked;
  if (Object.values(rows).flat().length > securityLimits.listedValues) {
    throw new RedError(
      'LIMIT_EXCEEDED',
      `A grant lists at most ${securityLimits.listedValues} values. Nothing was changed. Filter on a coarser column.`,
    );
  }
  const sorted = (items: readonly string[]): string[] => [...new Set(items)].sort();
  const lists = Object.entries(rows).map(([column, values]) => [
    column,
    isAttribute(values) ? values : sorted(values),
  ]);
  const terms = { rows: Object.fromEntries(lists), reveal: sorted(reveal), mask };
  return { role, author, reason, target: targetOf(checked), terms };
}

/** The stored name of a target: `psv.customer`, `apv.revenue` or `group.sales`. */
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
