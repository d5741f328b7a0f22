import type { Database, Table } from '@red/core';
import {
  callbackOption,
  checkDatabase,
  checkInput,
  identifierProblem,
  invalidOptions,
  isJoined,
  isTimeZone,
  signalOption,
} from '@red/core/internal';
import { z } from 'zod';
import type { MirrorProgress, MirrorRequest } from './follow/mirror-run.js';
import type { MirrorSettings } from './model/mirror-settings.js';

/** The options of `mirror`. */
export interface MirrorOptions extends MirrorSettings {
  /** Ends once history has all that was committed at the start. */
  readonly once?: boolean | undefined;
  /** The user of its runs. */
  readonly user?: string | undefined;
  /** Stops the mirror. Nothing is lost, and the next call goes on from there. */
  readonly signal?: AbortSignal | undefined;
  /** Errors that it throws are ignored. */
  readonly onProgress?: ((progress: MirrorProgress) => void) | undefined;
}

const name = z.string().superRefine((given, context) => {
  const problem = identifierProblem(given);
  if (problem) context.addIssue(problem);
});
const names = z
  .array(z.string().regex(/^[^\0]+$/, 'expected a name'))
  .max(100_000)
  .optional();

export const nameShape = { name: name.optional(), schemas: z.array(name).min(1).optional() };

export const settingsShape = {
  ...nameShape,
  include: names,
  exclude: names,
  personal: names,
  visible: names,
  asText: names,
  rename: z.record(z.string(), name).optional(),
  tables: z
    .array(
      z.custom<Table>(
        (given) => Array.isArray((given as Table)?.columns),
        'pass it as defineTable() returns it',
      ),
    )
    .optional(),
  timeZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
  publication: name.optional(),
  maxLagSeconds: z.number().positive().optional(),
  maxWalMegabytes: z.number().positive().optional(),
  reset: z.boolean().optional(),
};

export const optionsShape = {
  ...settingsShape,
  once: z.boolean().default(false),
  user: z.string().optional(),
  signal: signalOption,
  onProgress: callbackOption,
};

export function wishesOf({
  name,
  tables,
  reset,
  ...choices
}: MirrorSettings): Pick<MirrorRequest, 'name' | 'choices' | 'declared' | 'reset'> {
  return {
    name,
    reset,
    choices: { ...choices, declared: tables?.map((table) => table.name) },
    declared: tables ?? [],
  };
}

export function checkCall(db: Database, url: string): void {
  checkDatabase(db);
  if (isJoined(db))
    throw invalidOptions('A mirror commits by itself, so it cannot work within a transaction');
  checkInput(
    z.string().regex(/^postgres(?:ql)?:\/\//, 'expected a postgres:// URL'),
    url,
    'The source of the mirror',
  );
}
