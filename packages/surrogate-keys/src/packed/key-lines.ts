import { randomInt } from 'node:crypto';

const lineBreak = 10;

// The seed is random, so that no input makes its keys collide every time.
const seed = randomInt(2 ** 31);

/** A batch of keys as UTF-8, with their hashes. Key n is `bytes` from `starts[n]` to `starts[n + 1]`. */
export interface KeyLines {
  readonly bytes: Uint8Array;
  readonly starts: Int32Array;
  readonly hashes: Int32Array;
}

/** `text` has `count` keys, each with a line break at its end. The line break stays part of the key's bytes. */
export function keyLines(text: string, count: number): KeyLines {
  const bytes = Buffer.from(text);
  const starts = new Int32Array(count + 1);
  const hashes = new Int32Array(count);
  for (let line = 0, at = 0; line < count; line++) {
    let hash = seed;
    let byte: number;
    do {
      byte = bytes[at++] ?? lineBreak;
      hash = Math.imul(hash ^ byte, 0x9e3779b1);
      hash ^= hash >>> 15;
    } while (byte !== lineBreak);
    hashes[line] = hash;
    starts[line + 1] = at;
  }
  return { bytes, starts, hashes };
}
