// These functions search and copy short ranges four bytes at a time. That is faster than a loop over each byte, and
// than a call out of JavaScript. They read, and write, up to three bytes past a range. A search that finds nothing
// gives `end`.

/** Bytes, with a view of them that has the spare room for these functions. */
export interface ByteBlock {
  readonly bytes: Buffer;
  readonly view: DataView;
}

/** For ranges up to `end`. The bytes are copied only if their memory ends too soon. */
export function byteBlock(given: Buffer, end: number = given.length): ByteBlock {
  const hasRoom = given.byteOffset + end + 3 <= given.buffer.byteLength;
  const bytes = hasRoom ? given : Buffer.concat([given], given.length + 3).subarray(0, given.length);
  return { bytes, view: new DataView(bytes.buffer, bytes.byteOffset) };
}

/** Sets the top bit of the first byte of a word that is less than `limit`, and perhaps of later ones. */
function marksBelow(word: number, limit: number): number {
  return (word - Math.imul(limit, 0x01010101)) & ~word & 0x80808080;
}

function marksOf(word: number, byte: number): number {
  return marksBelow(word ^ Math.imul(byte, 0x01010101), 1);
}

function firstMarked(marks: number): number {
  return (31 - Math.clz32(marks & -marks)) >> 3;
}

export function indexOfByte(view: DataView, byte: number, start: number, end: number): number {
  for (let at = start; at < end; at += 4) {
    const marks = marksOf(view.getInt32(at, true), byte);
    if (marks !== 0) return Math.min(end, at + firstMarked(marks));
  }
  return end;
}

export function indexOfEither(
  view: DataView,
  first: number,
  second: number,
  start: number,
  end: number,
): number {
  for (let at = start; at < end; at += 4) {
    const word = view.getInt32(at, true);
    const marks = marksOf(word, first) | marksOf(word, second);
    if (marks !== 0) return Math.min(end, at + firstMarked(marks));
  }
  return end;
}

/** Copies up to a quote, a backslash, the delimiter or a control character up to CR, and gives its position. */
export function copyUntilSpecial(
  view: DataView,
  delimiter: number,
  start: number,
  end: number,
  target: DataView,
  to: number,
): number {
  for (let at = start; at < end; at += 4) {
    const word = view.getInt32(at, true);
    target.setInt32(to + at - start, word, true);
    const marks =
      marksBelow(word, 0x0e) | marksOf(word, 0x22) | marksOf(word, 0x5c) | marksOf(word, delimiter);
    if (marks !== 0) return Math.min(end, at + firstMarked(marks));
  }
  return end;
}

/** Gives the position after the copy. */
export function copyBytes(view: DataView, start: number, end: number, target: DataView, to: number): number {
  for (let at = start; at < end; at += 4) target.setInt32(to + at - start, view.getInt32(at, true), true);
  return to + end - start;
}
