import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keyLines } from '../src/packed/key-lines.js';
import { PackedKeys } from '../src/packed/packed-keys.js';

const linesOf = (texts) => keyLines(`${texts.join('\n')}\n`, texts.length);

test('packed keys answer as a Map does', () => {
  const text = fc.string({ unit: 'binary', maxLength: 12 }).filter((text) => !text.includes('\n'));
  const entries = fc.array(fc.tuple(text, fc.maxSafeNat()), { maxLength: 600, size: 'max' });
  const property = fc.property(entries, (entries) => {
    const twice = [...entries, ...entries];
    const lines = linesOf(twice.map(([text]) => text));
    const packed = new PackedKeys();
    const map = new Map();
    for (const [line, [text, uid]] of twice.entries()) {
      expect(packed.get(lines, line)).toBe(map.get(text));
      if (map.has(text)) continue;
      map.set(text, uid);
      packed.set(lines, line, uid);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test('packed keys tell apart keys of one length whose hashes collide', () => {
  // So many random keys are all but sure to share a 32-bit hash.
  const texts = [...new Set(Array.from({ length: 400_000 }, () => Math.random().toFixed(12)))];
  const lines = linesOf(texts);
  const packed = new PackedKeys();
  packed.setAll(lines, [...texts.keys()]);
  expect(texts.every((_, line) => packed.get(lines, line) === line)).toBe(true);
});
