import type { SampleRecord } from './profile-source.js';

// The key of a change log repeats, so it cannot be found by its uniqueness alone.

/** What a deletion may have for a column that is NOT NULL, and that the log does not keep. */
const standIn = /^(?:|0(?:\.0+)?|false|1970-01-01.*|00:00:00|\\x|\{\})$/;

const hasValue = ({ fields }: SampleRecord, name: string): boolean =>
  !standIn.test(String(fields.get(name) ?? ''));

/** The columns that the deletions have, if they lack one that every row has. They then have only the key. */
export function keyOfDeletions(names: readonly string[], sample: readonly SampleRecord[]): string[] {
  const deletions = sample.filter(({ effect }) => effect === 'deletes');
  const rows = sample.filter(({ effect }) => effect !== 'deletes');
  const given = names.filter((name) => deletions.some((each) => hasValue(each, name)));
  const isLacking = (name: string): boolean =>
    !given.includes(name) && rows.every((row) => hasValue(row, name));
  return names.some(isLacking) ? given : [];
}

/** Whether events add rows, and none adds a new row under a key that is alive. Events may come twice. */
export function fitsLog(key: readonly string[], sample: readonly SampleRecord[]): boolean {
  const [alive, seen] = [new Set<string>(), new Set<string>()];
  for (const { fields, effect } of sample) {
    const id = JSON.stringify(key.map((name) => String(fields.get(name))));
    const row = JSON.stringify(Array.from(fields.values(), String));
    if (effect === 'adds' && alive.has(id) && !seen.has(row)) return false;
    seen.add(row);
    if (effect === 'deletes') alive.delete(id);
    else if (effect === 'adds') alive.add(id);
  }
  return sample.some(({ effect }) => effect === 'adds');
}
