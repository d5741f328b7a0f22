import { callbackOption, checkInput, signalOption, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';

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

const optionsSchema = z.strictObject({
  signal: signalOption,
  onProgress: callbackOption,
});

export function checkBulkOptions(options: BulkOptions): void {
  checkInput(optionsSchema, options, 'The options');
  throwIfCancelled(options.signal);
}
