import { type ByteBlock, type FieldFinder, FoundFields, indexOfEither, parseJson } from '@red/core/internal';
import { fieldValue } from './json-record.js';

const [quote, backslash, comma, closingBrace] = [0x22, 0x5c, 0x2c, 0x7d] as const;

const isLiteralStart = new Uint8Array(256).map((_, code) =>
  Number(/[-\dtfn]/.test(String.fromCharCode(code))),
);

/** The position after a string, number, `true`, `false` or `null` in valid JSON, or -1 for an object or an array. */
function afterFlatValue(block: ByteBlock, start: number, end: number): number {
  const first = block.bytes[start] as number;
  if (first !== quote)
    return isLiteralStart[first] ? indexOfEither(block.view, comma, closingBrace, start, end) : -1;
  let at = indexOfEither(block.view, quote, backslash, start + 1, end);
  while (block.bytes[at] === backslash) at = indexOfEither(block.view, quote, backslash, at + 2, end);
  return at + 1;
}

/** Takes the checked lines that have all names in order, and no nested value. `spaced` ones have `: ` and `, `. */
export function lineFinder(names: readonly string[], spaced: boolean): FieldFinder {
  const found = new FoundFields(names.length, (text) => fieldValue(parseJson(text), undefined));
  const gap = spaced ? ' ' : '';
  const before = names.map((name, place) => `${place === 0 ? '{' : `,${gap}`}${JSON.stringify(name)}:${gap}`);
  const prefixes = before.map((text) => Buffer.from(text));

  function find(block: ByteBlock, start: number, end: number): boolean {
    const { bytes } = block;
    let at = start;
    for (let place = 0; place < prefixes.length; place++) {
      const prefix = prefixes[place] as Buffer;
      if (at + prefix.length >= end) return false;
      for (let index = 0; index < prefix.length; index++) if (bytes[at++] !== prefix[index]) return false;
      const after = afterFlatValue(block, at, end);
      if (after < 0) return false;
      found.setJson(place, block, at, after);
      at = after;
    }
    return at === end - 1;
  }
  return { found, find, frame: { before, end: '}', delimiter: ',' } };
}
