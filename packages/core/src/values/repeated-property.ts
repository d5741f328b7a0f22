import { parse } from 'lossless-json';
import { cutNesting } from './cut-nesting.js';

/** The number of properties in a parsed JSON value, at all levels. */
export function countProperties(value: unknown): number {
  let count = 0;
  // Without recursion, since the depth is checked only later.
  for (const open = [value]; open.length > 0; ) {
    const next = open.pop();
    const isObject =
      typeof next === 'object' && next !== null && Object.getPrototypeOf(next) === Object.prototype;
    if (!isObject && !Array.isArray(next)) continue;
    const members: unknown[] = isObject ? Object.values(next) : (next as unknown[]);
    if (isObject) count += members.length;
    for (const member of members) if (typeof member === 'object') open.push(member);
  }
  return count;
}

/** Whether an object in the text gives one property two different values, of which `parsed` has only the last. */
export function repeatsProperty(text: string, parsed: unknown): boolean {
  // Counts the property names in the text. If `parsed` has as many, none is repeated and the slow parser is not needed.
  const nameEnd = /"\s*:/g;
  let names = 0;
  while (nameEnd.test(text)) names++;
  if (names === countProperties(parsed)) return false;
  let found = false;
  const onDuplicateKey = (): undefined => {
    found = true;
  };
  try {
    parse(cutNesting(text), null, { onDuplicateKey });
  } catch (error) {
    // What is too deep for the parser is rejected for its depth.
    if (!(error instanceof RangeError)) throw error;
  }
  return found;
}
