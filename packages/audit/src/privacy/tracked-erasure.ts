import { type Fragment, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { listOf, type OpenTable, type Owners, type Side, textsOf } from './owned-rows.js';

/** What to erase in one tracked table, and how. */
export interface TrackedErasure extends Owners {
  readonly open: OpenTable;
  readonly action: 'delete' | 'anonymise' | 'detach';
  /** For each key, the pseudonym that replaces it in a NOT NULL column. */
  readonly pseudonyms: Owners['keys'];
  /**
   * The keys are those of a child of the erased person, such as an order. The rows keep referring to it by pseudonym.
   */
  readonly keepsReference: boolean;
  /** The personal columns, each with the replacement that the user declared, or NULL. */
  readonly blanks: ReadonlyMap<string, string | null>;
}

/** SQL for the text that a personal column gets. */
export type Replacement = (side: Side) => Fragment;

export interface PlannedErasure extends TrackedErasure {
  readonly replacements: ReadonlyMap<string, Replacement>;
}

/** A FROM item `s` with the keys in `k0…` and their pseudonyms in `p0…`, and the condition that joins it. */
export function subjectsOf(
  { open, columns, keys, pseudonyms }: TrackedErasure,
  side: Side,
): { from: Fragment; joined: Fragment } {
  const names = (letter: string, table: string = ''): string =>
    columns.map((_, index) => table + letter + index).join(', ');
  const rows = keys.map((key, index) => [...key, ...(pseudonyms[index] ?? [])]);
  return {
    from: sql`${listOf(rows, 2 * columns.length)} as s (${raw(`${names('k')}, ${names('p')}`)})`,
    joined: sql`(${textsOf(open, side, columns)}) = (${raw(names('k', 's.'))})`,
  };
}

/** The new value of each column, as text. */
export function newValues(
  { open, columns, replacements, action, keepsReference }: PlannedErasure,
  side: Side,
): Map<string, Fragment> {
  const values = new Map<string, Fragment>();
  if (action !== 'detach')
    for (const [name, replacement] of replacements) values.set(name, replacement(side));
  for (const [index, name] of columns.entries())
    values.set(name, raw(keepsReference || open.relation.notNull.includes(name) ? `s.p${index}` : 'null'));
  return values;
}
