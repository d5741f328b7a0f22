import type { SampleRecord } from './key-search.js';

// The key of a change log repeats, so it cannot be found by its uniqueness alone.

/** What a deletion may have for a column that is NOT NULL, and that the log does not keep. */
const standIn = /^(?:|0(?:\.0+)?|false|1970-01-01.*|00:00:00|\\x|\{\})$/;

const hasValue = ({ values }: SampleRecord, position: number): boolean =>
  !standIn.test(String(values[position] ?? ''));

/** The columns that the deletions have, if they lack one that every row has. They then have only the key. */
export function keyOfDeletions(positions: readonly number[], sample: readonly SampleRecord[]): number[] {
  const deletions = sample.filter(({ effect }) => effect === 'deletes');
  const rows = sample.filter(({ effect }) => effect !== 'deletes');
  const given = positions.filter((position) => deletions.some((each) => hasValue(each, position)));
  const isLacking = (position: number): boolean =>
    !given.includes(position) && rows.every((row) => hasValue(row, position));
  return positions.some(isLacking) ? given : [];
}

/** Whether events add rows, and none adds a new row under a key that is alive. Events may come twice. */
export function fitsLog(key: readonly number[], sample: readonly SampleRecord[]): boolean {
  const [alive, seen] = [new Set<string>(), new Set<string>()];
  for (const { values, effect } of sample) {
    const id = JSON.stringify(key.map((position) => String(values[position])));
    const row = JSON.stringify(Array.from(values, String));
    if (effect === 'adds' && alive.has(id) && !seen.has(row)) return false;
    seen.add(row);
    if (effect === 'deletes') alive.delete(id);
    else if (effect === 'adds') alive.add(id);
  }
  return sample.some(({ effect }) => effect === 'adds');
}
