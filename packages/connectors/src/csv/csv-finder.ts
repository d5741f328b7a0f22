import { type ByteBlock, type FieldFinder, FoundFields, fieldKinds, indexOfByte } from '@red/core/internal';
import type { Dialect } from './split-record.js';

const [quote, space] = [0x22, 0x20] as const;

/** Finds what `splitRecord` gives, in the bytes of a record that has no spaces around its quotes. */
export function csvFinder(dialect: Dialect): FieldFinder | undefined {
  const { delimiter, nullMarker, spaced, width, padding } = dialect;
  const hasQuotes = dialect.quote !== false;
  if (spaced || padding > 0 || dialect.escape || (dialect.quote || '"') !== '"') return undefined;
  const found = new FoundFields(width);
  const separator = delimiter.charCodeAt(0);
  const marker = Buffer.from(nullMarker ?? '');

  function isMarker(bytes: Buffer, start: number, end: number): boolean {
    for (let at = start; at < end; at++) if (bytes[at] !== marker[at - start]) return false;
    return true;
  }

  /** Gives the position after the field. The scanner has checked that its quotes are closed. */
  function findQuoted(place: number, block: ByteBlock, start: number, end: number): number {
    let kind: number = fieldKinds.quoted;
    let at = indexOfByte(block.view, quote, start + 1, end);
    while (at + 1 < end && block.bytes[at + 1] === quote) {
      kind = fieldKinds.doubled;
      at = indexOfByte(block.view, quote, at + 2, end);
    }
    if (at === start + 1 && nullMarker === '') found.set(place, fieldKinds.null, start, at + 1);
    else found.set(place, kind, start + 1, at);
    return at + 1;
  }

  function find(block: ByteBlock, recordStart: number, end: number): boolean {
    const { bytes, view } = block;
    const { starts, ends, kinds } = found;
    const markerLength = marker.length;
    let at = recordStart;
    for (let place = 0; place < width; place++, at++) {
      if (at > end) return false;
      const start = at;
      const first = start < end ? bytes[start] : separator;
      if (first === quote && hasQuotes) {
        at = findQuoted(place, block, start, end);
        if (at < end && bytes[at] !== separator) return false;
        continue;
      }
      at = indexOfByte(view, separator, start, end);
      if (first === space && indexOfByte(view, quote, start, at) < at) return false;
      const isNull = at === start || (at - start === markerLength && isMarker(bytes, start, at));
      kinds[place] = isNull ? fieldKinds.null : fieldKinds.bare;
      starts[place] = start;
      ends[place] = at;
    }
    return at === end + 1;
  }

  const before = Array.from({ length: width }, (_, place) => (place === 0 ? '' : delimiter));
  // Another delimiter could be part of a number or a date.
  return { found, find, frame: ',;\t|'.includes(delimiter) ? { before, end: '', delimiter } : undefined };
}
