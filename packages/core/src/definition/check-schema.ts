import { z } from 'zod';
import { readValue } from '../values/read-value.js';
import type { TableCheck } from './check-definition.js';

const name = z.string().min(1);
const limit = z
  .union([z.number(), z.string()])
  .transform((given) => readValue('numeric', given, {}))
  .pipe(z.string('expected a number'));

const settings = z.strictObject({
  rule: z
    .custom<(row: Record<string, unknown>) => boolean>(
      (given) => typeof given === 'function',
      'expected a function',
    )
    .optional(),
  unique: z.preprocess((given) => [given].flat(), z.array(name).min(1)).optional(),
  references: name.optional(),
  sum: name.optional(),
  count: z.literal(true).optional(),
  sql: z.string().trim().min(1).optional(),
  min: limit.optional(),
  max: limit.optional(),
  maxChange: z.number().min(0).optional(),
  onFail: z.enum(['reject', 'hold', 'warn']).optional(),
});
type Settings = z.output<typeof settings>;

const countSet = (...values: unknown[]): number => values.filter((value) => value !== undefined).length;

const check = settings
  .refine(
    ({ rule, unique, references, sum, count, sql }) =>
      countSet(rule, unique, references, sum, count, sql) === 1,
    'expected exactly one of rule, unique, references, sum, count and sql',
  )
  .refine(
    ({ sum, count, min, max, maxChange }) => countSet(sum, count) > 0 === countSet(min, max, maxChange) > 0,
    'a sum or a count needs min, max or maxChange, and no other check takes those',
  );

/** A union with `false` would hide what is wrong with a check, so `false` becomes `undefined` first. */
export const checksSchema = z
  .record(
    name,
    z.preprocess((given) => (given === false ? undefined : given), check.optional()),
  )
  .transform((checks) =>
    Object.entries(checks).flatMap(([name, each]) => (each ? tableCheck(name, each) : [])),
  )
  .default([]);

function tableCheck(name: string, given: Settings): TableCheck {
  const { rule, unique, references, sum, sql, min, max, maxChange, onFail } = given;
  const ofRecords = { name, onFail: onFail ?? 'reject' };
  if (rule) return { ...ofRecords, kind: 'rule', rule };
  if (unique) return { ...ofRecords, kind: 'unique', columns: unique };
  if (references) return { ...ofRecords, kind: 'references', reference: references };
  const ofDelivery = { name, onFail: onFail ?? 'hold' };
  // The query becomes a subquery, where a final semicolon is an error.
  if (sql) return { ...ofDelivery, kind: 'sql', sql: sql.replace(/;$/, '') };
  return { ...ofDelivery, kind: 'total', column: sum, min, max, maxChange };
}
