import { concealedName } from '@red/surrogate-keys/internal';
import type { ControlRecord } from '../model/records/records.js';
import type { ControlStore } from '../store/ports/control-store.js';

export interface ValidCursor {
  /** The run whose cursor the next reading starts from. If unset, the source is read from its beginning. */
  readonly record: ControlRecord | undefined;
  /** Whether a full delivery or a reversal may have overwritten what that run read. */
  readonly isOverwritten: boolean;
}

/** Finds the last run of an incremental source for which history still has all rows up to the cursor. */
export async function findValidCursor(
  control: ControlStore,
  domain: string,
  name: string,
): Promise<ValidCursor> {
  // An erasure conceals a name that identifies a person.
  const cursorNames = [name, concealedName(name)];
  const [last] = await control.list({ domain, cursorNames, notReversed: true, last: 1 });
  if (!last) return { record: undefined, isOverwritten: false };

  const committedAfter = last.reading?.resumption?.readAfter ?? last.stamp;
  const since = (await control.list({ domain, committedAfter, modes: ['full', 'reversal'] })).filter(
    ({ run }) => run !== last.run,
  );
  if (!since.some(({ mode }) => mode === 'reversal'))
    return { record: last, isOverwritten: since.some(({ mode }) => mode === 'full') };
  const all = await control.list({ domain });
  return { record: lastWithoutGap(all, last.cursor?.name ?? name), isOverwritten: true };
}

/** Each run continues the runs before it. If run 2 is reversed after run 3, then run 3's cursor has a gap, and run 1's counts. */
function lastWithoutGap(records: readonly ControlRecord[], name: string): ControlRecord | undefined {
  const ofSource = records.filter(({ cursor }) => cursor?.name === name);
  const stamps = new Map<number | undefined, string>(ofSource.map(({ run, stamp }) => [run, stamp]));
  let gap: string | undefined;
  return records.findLast(({ reverses, reversedBy, cursor, stamp }) => {
    const reversed = stamps.get(reverses);
    if (reversed !== undefined && (gap === undefined || reversed < gap)) gap = reversed;
    return cursor?.name === name && !reversedBy && (gap === undefined || stamp < gap);
  });
}
