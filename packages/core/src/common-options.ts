import { z } from 'zod';

export const signalOption = z.instanceof(AbortSignal).optional();

/** Unlike `z.function()`, it returns the caller's function without wrapping it. */
export const callbackOption = z
  .custom<never>((given) => typeof given === 'function', 'expected a function')
  .optional();
