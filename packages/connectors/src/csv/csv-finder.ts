import { type FieldFinder, FoundFields, fieldKinds } from '@red/core/internal';
import type { Dialect } from './split-record.js';

const [quote, space] = [0x22, 0x20] as const;

/** Finds what `splitRecord` gives, in the bytes of a record that has no spaces around its quotes. */
export function csvFinder({
  delimiter,
  nullMarker,
  spaced,
  width,
  padding,
}: Dialect): FieldFinder | undefined {
  if (spaced || padding > 0) return undefined;
  const found = new FoundFields(width);
  const separator = delimiter.charCodeAt(0);
  const marker = Buffer.from(nullMarker ?? '');

  function isMarker(bytes: Buffer, start: number, end: number): boolean {
    if (end - start !== marker.length) return false;
    for (let at = start; at < end; at++) if (bytes[at] !== marker[at - start]) return false;
    return true;
  }

  /** Gives the position after the field. The scanner has checked that its quotes are closed. */
  function findQuoted(place: number, bytes: Buffer, start: number, end: number): number {
    let kind: number = fieldKinds.quoted;
    let at = start + 1;
    for (; at < end; at++) {
      if (bytes[at] !== quote) continue;
      if (at + 1 === end || bytes[at + 1] !== quote) break;
      kind = fieldKinds.doubled;
      at++;
    }
    if (at === start + 1 && nullMarker === '') found.set(place, fieldKinds.null, start, at + 1);
    else found.set(place, kind, start + 1, at);
    return at + 1;
  }

  function find(bytes: Buffer, recordStart: number, end: number): boolean {
    let at = recordStart;
    for (let place = 0; place < width; place++, at++) {
      if (at > end) return false;
      const start = at;
      if (at < end && bytes[at] === quote) {
        at = findQuoted(place, bytes, start, end);
        if (at < end && bytes[at] !== separator) return false;
        continue;
      }
      while (at < end && bytes[at] === space) at++;
      if (at < end && bytes[at] === quote) return false;
      while (at < end && bytes[at] !== separator) at++;
      const isNull = at === start || isMarker(bytes, start, at);
      found.set(place, isNull ? fieldKinds.null : fieldKinds.bare, start, at);
    }
    return at === end + 1;
  }

  const before = Array.from({ length: width }, (_, place) => (place === 0 ? '' : delimiter));
  // Another delimiter could be part of a number or a date.
  return { found, find, frame: ',;\t|'.includes(delimiter) ? { before, end: '', delimiter } : undefined };
}
