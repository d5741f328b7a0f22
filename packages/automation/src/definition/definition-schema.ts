import type { Table } from '@red/core';
import { identifierProblem } from '@red/core/internal';
import type { Retention } from '@red/gdpr';
import { loadOptionsSchema } from '@red/historisation/internal';
import { settingsShape } from '@red/mirror/internal';
import type { CategoryDefinition } from '@red/registry';
import type { GrantRequest, Mart } from '@red/security-views';
import { z } from 'zod';
import { calendarSchema } from '../calendar/calendar.js';
import { expectationSchema } from '../calendar/expectation.js';
import { durationSchema, durationUpTo, scheduleSchema } from '../calendar/schedule.js';

const name = z.string().superRefine((given, context) => {
  const problem = identifierProblem(given);
  if (problem) context.addIssue(problem);
});
const path = z.string().min(1);
const code = z.custom<never>((given) => typeof given === 'function', 'expected a function');
const table = z.custom<Table>(
  (given) => Array.isArray((given as Table)?.columns),
  'pass it as defineTable() returns it',
);
const tableName = z.union([name, table.transform((given) => given.name)]);

/** Any object. The package that it is meant for checks its content, during `plan` and `apply`. */
const object = <T>(): z.ZodType<T> =>
  z.custom<T>((given) => typeof given === 'object' && given !== null, 'expected an object');

export const jobShape = {
  schedule: scheduleSchema.optional(),
  after: z.array(name).default([]),
  waitFor: name.optional(),
  retries: z.int().min(0).max(20).default(3),
  retryDelay: durationSchema.default(1000),
};

const sourceShape = {
  ...jobShape,
  table,
  expect: z.union([z.literal(false), expectationSchema]).optional(),
  afterParents: z.boolean().default(true),
};
const fileShape = {
  ...sourceShape,
  format: z.record(z.string(), z.unknown()).optional(),
  dateOf: code.optional(),
  ifChanged: z.enum(['replace', 'add', 'refuse']).optional(),
};

/** The settings of each kind of source. All other properties of a source are options of its loads. */
export const sourceShapes = {
  file: { ...fileShape, file: path },
  folder: {
    ...fileShape,
    folder: path,
    match: z.instanceof(RegExp).optional(),
    quiet: durationSchema.default(1000),
    marker: z
      .string()
      .regex(/^\.[^/\\]+$/, "write an ending such as '.done'")
      .optional(),
  },
  source: {
    ...sourceShape,
    source: code,
    compareEvery: z.union([z.literal(false), durationUpTo(366)]).optional(),
  },
};

export const sourceLoadSchema = loadOptionsSchema.omit({
  businessDate: true,
  today: true,
  ifLoaded: true,
  retryOf: true,
  cascade: true,
  signal: true,
  onProgress: true,
});

const mirrorSchema = z
  .strictObject({ ...jobShape, ...settingsShape, url: z.union([path, code]) })
  .omit({ name: true, tables: true, waitFor: true });

const roles = z.array(name.refine((role) => role !== 'public', 'name a role of your own'));

export const definitionSchema = z.strictObject({
  root: z.union([path, z.instanceof(URL)]).optional(),
  tables: z.array(table),
  sources: z.record(name, object<Record<string, unknown>>()).default({}),
  mirrors: z.record(name, mirrorSchema).default({}),
  codes: z.array(object<CategoryDefinition>()).default([]),
  marts: z
    .array(z.custom<Mart>((given) => (given as Mart)?.kind === 'mart', 'pass it as defineMart() returns it'))
    .default([]),
  grants: z.array(object<GrantRequest>()).default([]),
  retention: z.array(object<Retention>()).default([]),
  erasure: z.array(z.looseObject({ table })).default([]),
  jobs: z.record(name, z.strictObject({ ...jobShape, run: code })).default({}),
  schedules: z.record(name, scheduleSchema).default({}),
  after: z.record(name, z.array(name)).default({}),
  onFailure: code.optional(),
  groups: z
    .record(
      name,
      z
        .array(
          z.union([
            tableName.transform((given) => ({ table: given, domain: undefined })),
            z.strictObject({ table: tableName, domain: z.string() }),
          ]),
        )
        .min(1),
    )
    .default({}),
  calendar: calendarSchema.optional(),
  loaders: roles.default([]),
  applications: roles.optional(),
  automaticChanges: z.boolean().default(true),
  jobLogDays: z.int().min(0).max(100_000).default(30),
});
