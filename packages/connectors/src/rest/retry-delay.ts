import type { RestSettings } from './rest-options.js';

/** Milliseconds before retry number `retry`, from 0. Only a `Retry-After` makes it longer than the maximum. */
export function retryDelay(
  retry: number,
  retryAfter: string | null,
  { retryDelayMs, maxRetryDelayMs }: Pick<RestSettings, 'retryDelayMs' | 'maxRetryDelayMs'>,
  now: number = Date.now(),
  jitter: number = Math.random(),
): number {
  // Jitter keeps clients that failed at the same time from retrying at the same time.
  const backOff = Math.min(retryDelayMs * 2 ** retry, maxRetryDelayMs) * (0.5 + jitter / 2);
  if (retryAfter === null) return backOff;
  const asked = /^\d+(?:\.\d+)?$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - now;
  return asked > backOff ? asked : backOff;
}

/** When to retry, in the form of `Retry-After`. Many APIs lack that header, and have rate limit headers instead. */
export function retryAfterOf(status: number, headers: Headers): string | null {
  const limit = (name: string): string | null =>
    headers.get(`x-ratelimit-${name}`) ??
    headers.get(`x-rate-limit-${name}`) ??
    headers.get(`ratelimit-${name}`);
  const [asked, reset] = [headers.get('retry-after'), limit('reset')];
  // Every response has these headers. So they explain a refusal only if no requests remain.
  const isThrottled = (status === 403 || status === 429) && Number(limit('remaining')) === 0;
  if (asked !== null || reset === null || !isThrottled) return asked;
  // `reset` is seconds from now, or seconds or milliseconds since 1970.
  const number = Number(reset);
  if (!(number >= 1e9)) return reset;
  return String(Math.max(0, (number >= 1e12 ? number : number * 1000) - Date.now()) / 1000);
}
