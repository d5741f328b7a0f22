import type { Table } from '@red/core';
import { checkInput, descriptionSchema, identifierProblem } from '@red/core/internal';
import { z } from 'zod';

/** The names of the warehouse's schemas, with its prefix, for a mart whose `sql` is a function. */
export interface MartSchemas {
  readonly psb: string;
  readonly apb: string;
}

/** How one column of a mart is protected and described. */
export interface MartColumnDefinition {
  readonly personal?: boolean | undefined;
  /** True unless declared otherwise. */
  readonly sensitive?: boolean | undefined;
  /** What the column means. It becomes the column's comment in the mart's views. */
  readonly description?: string | undefined;
}

/** What `defineMart` takes. */
export interface MartDefinition {
  readonly name: string;
  /** What the mart holds. It becomes the comment of its views, where BI tools show it. */
  readonly description?: string | undefined;
  /** One SELECT with qualified names. It is code: never build it from users' text. */
  readonly sql: string | ((schemas: MartSchemas) => string);
  /** Keeps the rows in a table, which `refreshMarts` fills. */
  readonly materialised?: boolean | undefined;
  /** Makes the view part of the reader's query. That is faster, but its errors may then quote hidden rows. */
  readonly inline?: boolean | undefined;
  /** Which of its columns are personal or sensitive. */
  readonly columns?: Readonly<Record<string, MartColumnDefinition>> | undefined;
  /** The columns that rows are looked up and sorted by. */
  readonly key?: readonly string[] | undefined;
  /** The columns on which grants may filter. */
  readonly rowsBy?: readonly string[] | undefined;
  /** The column with the `bsk` of the person that a row is about. `false` says that no row is about one person. */
  readonly subject?: { readonly table: Table | string; readonly bsk: string } | false | undefined;
}

const name = z.string().min(1);
const schema = z.strictObject({
  name: z.string().superRefine((given, context) => {
    const reserved = given.endsWith('_sql') ? 'ends in "_sql", which names the query of a mart' : undefined;
    const problem = identifierProblem(given, '_sql'.length) ?? reserved;
    if (problem) context.addIssue(problem);
  }),
  description: descriptionSchema,
  sql: z.union([name, z.custom<(schemas: MartSchemas) => string>((given) => typeof given === 'function')]),
  materialised: z.boolean().default(false),
  inline: z.boolean().default(false),
  columns: z
    .record(
      name,
      z.strictObject({
        personal: z.boolean().default(false),
        sensitive: z.boolean().default(true),
        description: descriptionSchema,
      }),
    )
    .default({}),
  key: z.array(name).default([]),
  rowsBy: z.array(name).default([]),
  subject: z
    .union([
      z.literal(false),
      z.strictObject({
        table: z.union([name, z.object({ name }).transform((table) => table.name)]),
        bsk: name,
      }),
    ])
    .optional(),
});

/** A checked definition, as `defineMart` returns it. */
export interface Mart {
  readonly kind: 'mart';
  readonly name: string;
  readonly description?: string | undefined;
  readonly sql: MartDefinition['sql'];
  readonly materialised: boolean;
  readonly inline: boolean;
  readonly columns: Readonly<
    Record<string, MartColumnDefinition & { readonly personal: boolean; readonly sensitive: boolean }>
  >;
  readonly key: readonly string[];
  readonly rowsBy: readonly string[];
  readonly subject?: { readonly table: string; readonly bsk: string } | false | undefined;
  /** The columns with an explicit `personal: false`, which takes a stored `personal` away. */
  readonly '~turnedOff'?: readonly string[] | undefined;
}

/**
 * Checks a mart's definition. It touches no database.
 *
 * @example defineMart({ name: 'regions', sql: 'select region, count(*) from psb.customer group by 1' });
 */
export function defineMart(definition: MartDefinition): Mart {
  const subject = `The definition of mart ${JSON.stringify(definition?.name)}`;
  const checked = checkInput(schema, definition, subject, 'INVALID_DEFINITION');
  const turnedOff = Object.keys(checked.columns).filter(
    (name) => definition.columns?.[name]?.personal === false,
  );
  return { kind: 'mart', ...checked, ...(turnedOff.length > 0 && { '~turnedOff': turnedOff }) };
}

export function isMart(given: unknown): given is Mart {
  return (given as Mart | undefined)?.kind === 'mart';
}
