import { type FieldFinder, FoundFields, parseJson } from '@red/core/internal';
import { fieldValue } from './json-record.js';

const [quote, backslash, comma, closingBrace] = [0x22, 0x5c, 0x2c, 0x7d] as const;

/** The position after a string, number, `true`, `false` or `null` in valid JSON, or -1 for an object or an array. */
function afterFlatValue(bytes: Buffer, start: number): number {
  let at = start;
  if (bytes[at] === quote) {
    for (at++; bytes[at] !== quote; at++) if (bytes[at] === backslash) at++;
    return at + 1;
  }
  if (!isLiteralStart[bytes[at] as number]) return -1;
  while (bytes[at] !== comma && bytes[at] !== closingBrace) at++;
  return at;
}

const isLiteralStart = new Uint8Array(256).map((_, code) =>
  Number(/[-\dtfn]/.test(String.fromCharCode(code))),
);

/** Takes the checked lines that have all names in order, and no nested value. `spaced` ones have `: ` and `, `. */
export function lineFinder(names: readonly string[], spaced: boolean): FieldFinder {
  const found = new FoundFields(names.length, (text) => fieldValue(parseJson(text), undefined));
  const gap = spaced ? ' ' : '';
  const before = names.map((name, place) => `${place === 0 ? '{' : `,${gap}`}${JSON.stringify(name)}:${gap}`);
  const prefixes = before.map((text) => Buffer.from(text));

  function find(bytes: Buffer, start: number, end: number): boolean {
    let at = start;
    for (let place = 0; place < prefixes.length; place++) {
      const prefix = prefixes[place] as Buffer;
      if (at + prefix.length >= end) return false;
      for (let index = 0; index < prefix.length; index++) if (bytes[at++] !== prefix[index]) return false;
      const after = afterFlatValue(bytes, at);
      if (after < 0) return false;
      found.setJson(place, bytes, at, after);
      at = after;
    }
    return at === end - 1;
  }
  return { found, find, frame: { before, end: '}', delimiter: ',' } };
}
