import { foldName, readValue, type ValueFormat } from '@red/core/internal';
import type { Reading } from './records.js';

/** Whether a record's field `deleted.column` has one of the values that mark a deletion. */
export function isDeleteMarker(
  deleted: Reading['deleted'],
  field: unknown,
  valueFormat: ValueFormat,
): boolean {
  if (!deleted) return false;
  const given = field ?? '';
  return deleted.value.some((marker) =>
    typeof marker === 'boolean'
      ? readValue('boolean', given, valueFormat) === (marker ? 't' : 'f')
      : foldName(String(given)) === foldName(String(marker)),
  );
}
