import { compareText } from '@red/core/internal';
import { type CheckedReader, readerJson } from '../../model/access/reader.js';

/** A text that tells readers apart, whatever the order of their roles and attributes. */
export function readerIdentity({ roles, attributes }: CheckedReader): string {
  const sorted = Object.entries(attributes).sort(([left], [right]) => compareText(left, right));
  return readerJson({ roles: roles.toSorted(), attributes: Object.fromEntries(sorted) }, [
    'text',
    'timestamp',
  ]);
}
