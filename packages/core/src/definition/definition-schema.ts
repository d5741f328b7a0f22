import { z } from 'zod';
import { limits } from '../limits.js';
import { valueTypes } from '../values/codecs.js';
import { columnFormatSchema } from '../values/column-format.js';
import { isStorable } from '../values/is-storable.js';
import { isTimeZone } from '../values/time-zone.js';
import { checksSchema } from './check-schema.js';

const name = z.string().min(1);
const names = z.preprocess((given) => (typeof given === 'string' ? [given] : given), z.array(name));
const type = z.enum(valueTypes);
const flag = z.boolean().default(false);
/** `false` is not stored, so writing out the default does not change the definition. */
const unstoredUnlessTrue = z
  .boolean()
  .transform((isSet) => isSet || undefined)
  .optional();
const isZodSchema = (given: unknown): boolean => typeof (given as z.ZodType)?.safeParse === 'function';

/** The description of a table, a mart or a column. */
export const descriptionSchema = z
  .string()
  .max(limits.descriptionCharacters)
  .refine(isStorable, 'holds a character that Postgres cannot store')
  .optional();

const column = z.preprocess(
  (given) => (typeof given === 'string' ? { type: given } : given),
  z.strictObject({
    type,
    from: names.default([]),
    format: columnFormatSchema.optional(),
    optional: flag,
    required: flag,
    nullable: flag,
    check: z.custom<z.ZodType>(isZodSchema, 'expected a zod schema').optional(),
    // The default is not stored, so writing it out does not change the definition.
    onInvalid: z
      .enum(['reject', 'null'])
      .transform((given) => (given === 'null' ? given : undefined))
      .optional(),
    tracked: z.boolean().default(true),
    personal: flag,
    sensitive: flag,
    references: z.union([name, z.literal(false)]).optional(),
    codes: name.optional(),
    renamedFrom: name.optional(),
    retired: flag,
    hidden: flag,
    exposeAs: name.optional(),
    description: descriptionSchema,
  }),
);

const feedNames = z.preprocess((given) => (given === true ? [] : given), names);
const domain = z.strictObject({ columns: z.record(name, feedNames).optional() });

const orderTerm = z.preprocess(
  (given) => (typeof given === 'string' ? { column: given } : given),
  z.strictObject({ column: name, descending: flag }),
);
const index = z.strictObject({
  where: z.array(name).default([]),
  orderBy: z.preprocess((given) => [given].flat(), z.array(orderTerm)).default([]),
  search: z.array(name).default([]),
});

const notAShare = 'expected a share from 0 to 1, such as 0.4 for 40%';
const share = z.number(notAShare).min(0, notAShare).max(1, notAShare);

export const definitionSchema = z.strictObject({
  name,
  description: descriptionSchema,
  key: z.array(name).min(1),
  columns: z.record(name, column),
  rowsBy: z.array(name).default([]),
  keyIsPublic: unstoredUnlessTrue,
  keyIgnoresCase: unstoredUnlessTrue,
  businessTime: z.enum(['date', 'timestamp']).default('date'),
  timeZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').default('UTC'),
  events: flag,
  validity: z
    .strictObject({
      from: name,
      to: name,
      end: z.enum(['inclusive', 'exclusive']),
      format: columnFormatSchema.optional(),
    })
    .optional(),
  domains: z.record(name, domain).default({}),
  references: z
    .record(name, z.strictObject({ table: name, columns: z.array(name).min(1) }).or(z.literal(false)))
    .default({}),
  computed: z
    .record(
      name,
      z.strictObject({
        type,
        sql: name,
        personal: flag,
        sensitive: z.boolean().default(true),
        description: descriptionSchema,
      }),
    )
    .default({}),
  indexes: z.array(index).max(limits.indexes).default([]),
  checks: checksSchema,
  dataset: name.optional(),
  hold: z
    .strictObject({ maxEnded: share, maxRejected: share, allowEmpty: z.boolean(), learn: z.boolean() })
    .partial()
    .optional(),
  stagingDays: z.number().min(0).max(36_500).default(10),
  stage: z.enum(['changes', 'all']).default('changes'),
  distributed: flag,
  revision: z.number().int().min(1).default(1),
});
