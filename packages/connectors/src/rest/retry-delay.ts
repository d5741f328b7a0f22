import type { RestSettings } from './rest-options.js';

/** Milliseconds before retry number `retry`, from 0. Only a `Retry-After` makes it longer than the maximum. */
export function retryDelay(
  retry: number,
  retryAfter: string | null,
  { retryDelayMs, maxRetryDelayMs }: Pick<RestSettings, 'retryDelayMs' | 'maxRetryDelayMs'>,
  now: number = Date.now(),
  chance: number = Math.random(),
): number {
  // Chance keeps clients that failed together from returning together.
  const backOff = Math.min(retryDelayMs * 2 ** retry, maxRetryDelayMs) * (0.5 + chance / 2);
  if (retryAfter === null) return backOff;
  const asked = /^\d+(?:\.\d+)?$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - now;
  return asked > backOff ? asked : backOff;
}
