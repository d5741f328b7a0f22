import { RedError } from '@red/core';
import {
  callbackOption,
  checkInput,
  invalidOptions,
  signalOption,
  throwIfCancelled,
} from '@red/core/internal';
import { z } from 'zod';
import { keyLimits } from '../model/key-limits.js';

/** What `onProgress` of a bulk call receives after each batch. */
export interface KeyProgress {
  readonly phase: 'lookup' | 'write';
  /** How many items of this phase are finished. */
  readonly done: number;
  readonly total: number;
}

/** Lets the caller cancel or follow a bulk call, such as `resolveMany`. */
export interface BulkOptions {
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: KeyProgress) => void) | undefined;
}

const optionsSchema = z.strictObject({ signal: signalOption, onProgress: callbackOption });

/** Checks a bulk call's options, and each item with `check`. A string is refused: it would be taken letter by letter. */
export function checkList<Item, Checked>(
  items: Iterable<Item>,
  options: BulkOptions,
  check: (item: Item, position: number) => Checked,
): Checked[] {
  checkInput(optionsSchema, options, 'The options');
  throwIfCancelled(options.signal);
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
