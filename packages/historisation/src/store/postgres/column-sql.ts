import { type Column, type Fragment, identifier, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { separators } from '../../model/records/text-patterns.js';

// Postgres uses an index only for a query that has the index's very expressions, so both take them from here.

export function sortable({ name, type }: Column): Fragment {
  return type === 'text' ? sql`${identifier(name)} collate "C"` : identifier(name);
}

export function sortTerm(column: Column, descending: boolean): Fragment {
  return descending ? sql`${sortable(column)} desc nulls last` : sortable(column);
}

/** The terms that end every order. `bsk` orders rows whose keys a reader cannot see. */
export const tieBreakers: readonly Fragment[] = [raw('bdomain collate "C"'), raw('bsk')];

/** Stands for all words of a value that is too large for a `tsvector`. No real word has a dash. */
const anyWord = '-';

/**
 * The words of a text column, for a search index. It does not use Postgres's own parser, whose words depend on the
 * locale. A `tsvector` holds at most 1 MB, and 2,046 bytes in a word.
 */
export function wordsOf(column: Column): Fragment {
  const text = sortable(column);
  const words = sql`
    array_to_tsvector(
      case when octet_length(${text}) > 2000 and (octet_length(${text}) > 100000 or ${text} ~ ${`[^${separators}]{255}`})
           then array[${anyWord}]
           else array_remove(regexp_split_to_array(lower(${text}), ${`[${separators}]+`}), '') end)`;
  return raw(withLiterals(words));
}

/** A `tsquery` for `wordsOf`. Quotes and backslashes are separators, so no prefix has one. */
export function wordsQuery(prefixes: readonly (readonly string[])[]): string {
  const words = prefixes.map((cases) => `(${cases.map((prefix) => `'${prefix}':*`).join(' | ')})`);
  return `${words.join(' & ')} | '${anyWord}'`;
}
