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

/** Which of a database's mirrors a call means. Most databases have one, and need neither option. */
export interface MirrorName {
  /** Unset, the database's name. */
  readonly name?: string | undefined;
  /** Unset, all schemas but Postgres's own and those of a warehouse. */
  readonly schemas?: readonly string[] | undefined;
}

/**
 * What is mirrored, and how. A table is written as `orders` or `sales.orders`, and a column as `orders.total` or
 * `*.total`. The mirror remembers its options, and a later call adds to them.
 */
export interface MirrorSettings extends MirrorName {
  /** Only these tables, or only these columns and the key. */
  readonly include?: readonly string[] | undefined;
  readonly exclude?: readonly string[] | undefined;
  /** Erasure removes these columns. */
  readonly personal?: readonly string[] | undefined;
  /** Readers with a grant on the table see these columns. The others are sensitive. */
  readonly visible?: readonly string[] | undefined;
  /** Keeps these columns as text, for values that their type cannot take in RED, such as `infinity`. */
  readonly asText?: readonly string[] | undefined;
  /** Other names in the warehouse, for tables or columns. */
  readonly rename?: Readonly<Record<string, string>> | undefined;
  /** Your own definitions, for the tables of these names. Each says exactly which columns are mirrored. */
  readonly tables?: readonly Table[] | undefined;
  /** The zone of `timestamp without time zone` in new tables. UTC unless set. */
  readonly timeZone?: string | undefined;
  /** A publication that somebody else maintains. Unset, the mirror makes its own. */
  readonly publication?: string | undefined;
  /** The status is `behind` past this lag. 300 unless set. */
  readonly maxLagSeconds?: number | undefined;
  /** The same for the WAL that the source keeps for the slot. 1,024 unless set. */
  readonly maxWalMegabytes?: number | undefined;
  /** Forgets the options of earlier calls, and so may bring columns that those excluded. */
  readonly reset?: boolean | undefined;
}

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
