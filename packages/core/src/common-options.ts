import { z } from 'zod';

export const signalOption = z.instanceof(AbortSignal).optional();

/** Unlike `z.function()`, it gives the caller's own function back. */
export const callbackOption = z
  .custom<never>((given) => typeof given === 'function', 'expected a function')
  .optional();
