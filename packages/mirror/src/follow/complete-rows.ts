import { changeLog } from '@red/connectors/internal';
import type { Database, Table } from '@red/core';
import { readValue } from '@red/core/internal';
import { type PresentState, presentStates } from '@red/historisation/internal';
import { type Fields, fieldsWithinLimit, type RowChange, recordsOf } from '../stream/table-changes.js';
import { bytesOf, CarriedRecords } from './carried-records.js';

// An update that leaves a TOAST value alone lacks it, and is loaded as a partial statement. That is right while history
// has the value under the same key. It does not if the key has changed, or if the record that brought the value was
// rejected, alone or with the last state of its transaction. In those cases the value is filled in here.

export const valueFormat = { decimalMark: '.', hasTypedNumbers: true } as const;

/** Old rows and rejects are fetched for so many changes at a time, as their sizes allow. */
const slices = { first: 4, max: 1024, maxMoves: 64, bytes: 4 * 1024 * 1024 };

/** `changes` is called twice. */
export async function* completeRows(
  db: Database,
  table: Table,
  changes: () => Iterable<RowChange[]>,
): AsyncGenerator<RowChange[]> {
  const keyOf = (fields: Fields): string => JSON.stringify(table.key.map((name) => fields[name]));
  /** Their records give values to another key, or to a bad record that takes the rest of its transaction with it. */
  const givingKeys = new Set<string>();
  for (const block of changes())
    for (const { ended, record } of block)
      if (record && isPartial(record) && (ended || !isValid(record, table)))
        givingKeys.add(keyOf(ended ?? record));

  /** The last record of each key whose values will have to be filled in from it. */
  const carried = new CarriedRecords();
  const rejectedBefore = new Set<string>();
  let mayHaveRejects = true;

  /** Gives the bytes that it has fetched. */
  async function carryRejects(slice: readonly RowChange[]): Promise<number> {
    const touched = recordsOf(slice);
    const states = await presentStates(db, table, touched, 'if rejected');
    mayHaveRejects = states.length > 0;
    for (const [index, state] of states.entries()) {
      if (!state?.reject) continue;
      const key = keyOf(touched[index] as Fields);
      if (!rejectedBefore.has(key) && isLastWord(state)) carried.set(key, state.reject.fields);
      rejectedBefore.add(key);
    }
    return bytesIn(states);
  }

  function complete(change: RowChange, oldRow: Fields | undefined): RowChange {
    const { ended } = change;
    let { record } = change;
    const lastKey = keyOf(ended ?? (record as Fields));
    if (record && isPartial(record)) {
      const sources = [carried.get(lastKey), oldRow].filter((source) => source !== undefined);
      if (sources.length > 0) record = filledIn(record, sources);
    }
    carried.delete(lastKey);
    if (!record) return change;
    const key = keyOf(record);
    if (givingKeys.has(key) || !isValid(record, table)) carried.set(key, record);
    else carried.delete(key);
    return { ended, record };
  }

  try {
    let size = slices.first;
    for (const block of changes()) {
      while (block.length > 0) {
        const hasMoves = block.slice(0, size).some(movesValues);
        const slice = block.splice(0, hasMoves ? Math.min(size, slices.maxMoves) : size);
        const rejectBytes = mayHaveRejects ? await carryRejects(slice) : 0;
        const moves = slice.filter(movesValues);
        const oldKeys = moves.map(({ ended }) => ended as Fields);
        const states = hasMoves ? await presentStates(db, table, oldKeys, 'all') : [];
        const oldRows = new Map(moves.map((move, index) => [move, states[index]?.row]));
        yield slice.map((change) => complete(change, oldRows.get(change)));
        const fitting = Math.ceil((slice.length * slices.bytes) / (1 + rejectBytes + bytesIn(states)));
        size = Math.min(fitting, 2 * size, slices.max);
      }
    }
  } finally {
    carried.close();
  }
}

function bytesIn(states: readonly (PresentState | undefined)[]): number {
  return states.reduce((sum, state) => sum + bytesOf(state?.row) + bytesOf(state?.reject?.fields), 0);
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
