import { RedError } from '@red/core';
import { invalidOptions } from '@red/core/internal';
import { keyLimits } from '../model/key-limits.js';

/** The items of a bulk call, each checked by `check`. A string is refused: it would be taken letter by letter. */
export function checkList<Item, Checked>(
  items: Iterable<Item>,
  check: (item: Item, position: number) => Checked,
): Checked[] {
  if (typeof items !== 'object' || typeof items?.[Symbol.iterator] !== 'function') {
    throw invalidOptions('This call takes an array or another iterable');
  }
  if (Array.isArray(items) && items.length > keyLimits.keysPerCall) throw tooMany();
  const checked: Checked[] = [];
  for (const item of items) {
    if (checked.length === keyLimits.keysPerCall) throw tooMany();
    checked.push(check(item, checked.length));
  }
  return checked;
}

function tooMany(): RedError {
  return new RedError(
    'LIMIT_EXCEEDED',
    `One call takes at most ${keyLimits.keysPerCall} items. Nothing was changed. Make several calls.`,
  );
}

export function checkUid(uid: number, position: number, maxUid: number): number {
  if (Number.isInteger(uid) && uid >= 1 && uid <= maxUid) return uid;
  throw new RedError(
    'INVALID_UID',
    `The UID at index ${position} is not a whole number from 1 to ${maxUid}. Nothing was changed. ` +
      `Pass UIDs as numbers; a domain of 8 bytes ends at ${Number.MAX_SAFE_INTEGER}.`,
    { details: { index: position } },
  );
}
