import { encodeFields } from '@red/core';
import { decodeFields } from '@red/core/internal';
import type { StoredTable } from './stored-table.js';
import { widenValue } from './widening.js';

/** A stored row with the columns of the next definition. `origins` has each one's position in `previous`, or -1. */
export function reshapeRow(
  row: string,
  previous: StoredTable,
  next: StoredTable,
  origins: readonly number[],
): string {
  const fields = decodeFields(row);
  const values = next.columns.map(({ type }, position) => {
    const origin = origins[position] as number;
    const [value, before] = [fields[origin], previous.columns[origin]];
    return before && typeof value === 'string' ? widenValue(value, before.type, type, next.timeZone) : null;
  });
  return encodeFields(values);
}
