import { type Fragment, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { listOf, type OpenTable, type Owners, textsOf } from './owned-rows.js';

export interface TrackedErasure extends Owners {
  readonly open: OpenTable;
  readonly action: 'delete' | 'anonymise' | 'detach';
  /** For each of the keys, what stands in for it where NULL cannot. */
  readonly pseudonyms: Owners['keys'];
  /** The keys are not the subjects' own, so the rows go on referring to them, by `pseudonyms`. */
  readonly keepsReference: boolean;
  /** The personal columns, each with its replacement. */
  readonly blanks: ReadonlyMap<string, string | null>;
}

/** The text that a personal column gets, in a row `r` or in an entry `h`. */
export type StandIn = (side: 'r' | 'h') => Fragment;

export interface PlannedErasure extends TrackedErasure {
  readonly standIns: ReadonlyMap<string, StandIn>;
}

/** The subjects as `s`, with their keys in `k0…` and their pseudonyms in `p0…`, and the test that joins them. */
export function subjectsOf(
  { open, columns, keys, pseudonyms }: TrackedErasure,
  side: 'r' | 'h',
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
  { open, columns, standIns, action, keepsReference }: PlannedErasure,
  side: 'r' | 'h',
): Map<string, Fragment> {
  const blanked = action === 'detach' ? [] : [...standIns];
  return new Map([
    ...blanked.map(([name, standIn]): [string, Fragment] => [name, standIn(side)]),
    ...columns.map((name, index): [string, Fragment] => [
      name,
      raw(keepsReference || open.relation.notNull.includes(name) ? `s.p${index}` : 'null'),
    ]),
  ]);
}
