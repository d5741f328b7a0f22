import type { Database, Table } from '@red/core';
import { readValue } from '@red/core/internal';
import { type PresentState, presentStates } from '@red/historisation/internal';
import { changeLog, type Fields, fieldsWithinLimit, type RowChange } from '../stream/table-changes.js';

// An update that leaves a TOAST value alone lacks it, and is loaded as a partial statement. That is right while history
// has the value under the same key. It does not if the key has changed, or if the record that brought the value was
// rejected. In those two cases the value is filled in here.

export const valueFormat = { decimalMark: '.' } as const;

/** `changes` is called twice if `mayMoveValues` is set. */
export async function* completeRows(
  db: Database,
  table: Table,
  changes: () => Iterable<RowChange[]>,
  mayMoveValues: boolean,
): AsyncGenerator<RowChange[]> {
  const keyOf = (fields: Fields): string => JSON.stringify(table.key.map((name) => fields[name]));
  const movedKeys = new Set<string>();
  for (const block of mayMoveValues ? changes() : [])
    for (const change of block) if (movesValues(change)) movedKeys.add(keyOf(change.ended as Fields));

  /** The last record of each key whose values will have to be filled in from it. */
  const carried = new Map<string, Fields>();
  const rejectedBefore = new Set<string>();
  for (const block of changes()) {
    const touched = block.flatMap(({ ended, record }) => [ended ?? [], record ?? []].flat());
    for (const [index, state] of (await presentStates(db, table, touched, 'if rejected')).entries()) {
      const key = keyOf(touched[index] as Fields);
      if (!state?.reject || rejectedBefore.has(key)) continue;
      rejectedBefore.add(key);
      if (isLastWord(state)) carried.set(key, state.reject.fields);
    }
    const moves = block.filter(movesValues);
    const oldKeys = moves.map(({ ended }) => ended as Fields);
    const states = moves.length > 0 ? await presentStates(db, table, oldKeys, 'all') : [];
    const oldRows = new Map(moves.map((move, index) => [move, states[index]?.row]));

    yield block.map((change) => {
      const { ended } = change;
      let { record } = change;
      const lastKey = keyOf(ended ?? (record as Fields));
      const sources = [carried.get(lastKey), oldRows.get(change)].filter((source) => source !== undefined);
      carried.delete(lastKey);
      if (!record) return change;
      if (sources.length > 0 && isPartial(record)) record = filledIn(record, sources);
      const key = keyOf(record);
      if (movedKeys.has(key) || !isValid(record, table)) carried.set(key, record);
      else carried.delete(key);
      return { ended, record };
    });
  }
}

const isPartial = (record: Fields): boolean => Object.values(record).includes(undefined);

function movesValues({ ended, record }: RowChange): boolean {
  return ended !== undefined && record !== undefined && isPartial(record);
}

/** Whether the key's reject is newer than all that history has of it. A snapshot's reject has the time of its run. */
function isLastWord({ reject, changedAt }: PresentState): boolean {
  const comparable = (time: unknown): string => String(time).slice(0, -1).padEnd(26, '0');
  return (
    changedAt === undefined ||
    comparable(reject?.fields[changeLog.dateColumn] ?? reject?.businessDate) > comparable(changedAt)
  );
}

function filledIn(record: Fields, sources: readonly Fields[]): Fields {
  const known = (name: string): unknown => sources.find((source) => source[name] !== undefined)?.[name];
  const entries = Object.entries(record).map(([name, value]) => [
    name,
    value === undefined ? known(name) : value,
  ]);
  return fieldsWithinLimit(Object.fromEntries(entries));
}

function isValid(record: Fields, { columns, timeZone }: Table): boolean {
  return columns.every(({ name, type, check, required, codes }) => {
    const given = record[name];
    if (given === undefined || (type === 'text' && typeof given === 'string' && !check && !codes))
      return true;
    const value = readValue(type, given, { ...valueFormat, timeZone });
    // Whether a check or a code fails is left to the load. It does no harm to carry a valid record.
    return value === null ? !required : typeof value === 'string' && !check && !codes;
  });
}
