import { callbackOption, checkInput, signalOption, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';

export interface KeyProgress {
  readonly phase: 'lookup' | 'write';
  /** Items of this phase. */
  readonly done: number;
  readonly total: number;
}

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
