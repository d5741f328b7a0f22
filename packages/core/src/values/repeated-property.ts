import { parse } from 'lossless-json';
import { cutNesting } from './cut-nesting.js';

/** The number of properties in a parsed JSON value, at all levels. */
export function countProperties(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  const isArray = Array.isArray(value);
  if (!isArray && Object.getPrototypeOf(value) !== Object.prototype) return 0;
  const members: unknown[] = isArray ? value : Object.values(value);
  return members.reduce((sum: number, member) => sum + countProperties(member), isArray ? 0 : members.length);
}

/** Whether an object in the text gives one property two different values, of which `parsed` has only the last. */
export function repeatsProperty(text: string, parsed: unknown): boolean {
  // Each name ends like this, so an equal count spares the slow parser.
  const nameEnd = /"\s*:/g;
  let names = 0;
  while (nameEnd.test(text)) names++;
  if (names === countProperties(parsed)) return false;
  let found = false;
  parse(cutNesting(text), null, {
    onDuplicateKey: () => {
      found = true;
    },
  });
  return found;
}
