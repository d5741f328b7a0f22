import { RedError } from '../red-error.js';
import { quoteIdentifier, quoteLiteral } from './quoting.js';

type Scalar = string | number | bigint | boolean | null;

/** What can be placed in SQL: another fragment, or a value. An array becomes a Postgres array. */
export type SqlValue = Fragment | Scalar | readonly Scalar[];

/** SQL text with its values kept apart. There is one more text than there are values. */
export interface Fragment {
  readonly texts: readonly string[];
  readonly values: readonly (string | null)[];
}

/**
 * Builds SQL. Values are bound as text of unknown type, so the server reads them as the statement requires.
 *
 * @example sql`select * from ${identifier('psa', name)} where bsk = any(${keys}::bigint[])`
 */
export function sql(strings: readonly string[], ...parts: readonly SqlValue[]): Fragment {
  const texts: string[] = [];
  const values: (string | null)[] = [];
  let open = strings[0] ?? '';
  parts.forEach((part, index) => {
    const inner = isFragment(part) ? part : { texts: ['', ''], values: [asText(part)] };
    open += inner.texts[0];
    inner.values.forEach((value, position) => {
      texts.push(open);
      values.push(value);
      open = inner.texts[position + 1] as string;
    });
    open += strings[index + 1];
  });
  return { texts: [...texts, open], values };
}

function isFragment(part: SqlValue): part is Fragment {
  return typeof part === 'object' && part !== null && 'texts' in part;
}

/** Gives a clear error if a caller passes a plain string, as other clients allow, instead of the result of `sql`. */
export function checkFragment(statement: Fragment): void {
  if (isFragment(statement)) return;
  throw new RedError(
    'INVALID_OPTIONS',
    'Write the query as sql`select …`, with sql from @red/core. It was not run.',
  );
}

function asText(value: Scalar | readonly Scalar[]): string | null {
  if (value === undefined)
    throw new RedError('INVALID_OPTIONS', 'A value in a query is undefined; use null.');
  if (value === null) return null;
  if (typeof value !== 'object') return String(value);
  const items = value.map((item) =>
    typeof item === 'string' ? `"${item.replace(/[\\"]/g, '\\$&')}"` : (item ?? 'NULL'),
  );
  return `{${items.join(',')}}`;
}

/** Text that is SQL already. Never a user's value or name. */
export function raw(text: string): Fragment {
  return { texts: [text], values: [] };
}

/** A quoted name. Several parts are joined with dots; a dot within a part stays in the name. */
export function identifier(...parts: readonly string[]): Fragment {
  return raw(parts.map(quoteIdentifier).join('.'));
}

export function join(parts: readonly SqlValue[], separator: string = ', '): Fragment {
  return sql(['', ...parts.map((_, index) => (index < parts.length - 1 ? separator : ''))], ...parts);
}

/** The text with `$1`, `$2` for its values. */
export function withPlaceholders({ texts }: Fragment): string {
  return texts.reduce((text, next, index) => `${text}$${index}${next}`);
}

/** The text with its values as literals, for DDL and COPY, which take no parameters. */
export function withLiterals({ texts, values }: Fragment): string {
  return texts.reduce((text, next, index) => text + quoteLiteral(values[index - 1] ?? null) + next);
}

/** A `timestamptz` expression as ISO text in milliseconds, whatever the connection's zone and date style. */
export function isoInstant(expression: Fragment): Fragment {
  return sql`to_char((${expression}) at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
}
