import { advise, remedy } from '@red/core/internal';
import { linkInHeader } from './link-header.js';
import { type Page, unexpectedPage } from './read-page.js';
import type { Paging } from './rest-options.js';

export const checkPaging = advise`Check ${remedy.setting('paging')}`;

interface Progress {
  readonly pages: number;
  readonly records: number;
}

/** Sets one parameter. The others keep their exact encoding, because a URL's signature may depend on it. */
export function withParameter(url: URL, name: string, value: string): URL {
  const others = url.search
    .slice(1)
    .split('&')
    .filter((pair) => pair !== '' && !new URLSearchParams(pair).has(name));
  const next = new URL(url);
  next.search = [...others, new URLSearchParams([[name, value]])].join('&');
  return next;
}

export function isCounted(paging: Paging): paging is Extract<Paging, { type: 'offset' | 'page' }> {
  return paging.type === 'offset' || paging.type === 'page';
}

/** Whether a URL has an offset or a page number. Records then move between pages when others are deleted. */
export function isByPosition(url: URL): boolean {
  const names = /^\W?(?:offset|skip|start(?:_?at)?|page(?:\[(?:number|offset)\])?)$/i;
  return [...url.searchParams].some(([name, value]) => names.test(name) && /^\d+$/.test(value));
}

/** The URL of the first page, or of the first one after `progress`. */
export function firstUrl(base: URL, paging: Paging, progress: Progress = { pages: 0, records: 0 }): URL {
  if (!isCounted(paging)) return base;
  const { type, parameter = type, start } = paging;
  const position = type === 'page' ? (start ?? 1) + progress.pages : (start ?? 0) + progress.records;
  return withParameter(base, parameter, String(position));
}

/** For the page that `paging` found to be the last: the name of a field or header that says that more follow. */
export function unfollowedPointer(paging: Paging, page: Page, isFirst: boolean): string | undefined {
  if (paging.type === 'none') return undefined;
  if (isCounted(paging) || page.hints.more !== undefined)
    return page.records.length > 0 ? page.hints.more : undefined;
  // If `paging` has found a second page, it is correct.
  if (!isFirst) return undefined;
  return page.hints.next ?? (linkInHeader(page) === undefined ? undefined : 'Link');
}

/** The page after this one, if any. `progress` includes this one. */
export function nextUrl(base: URL, paging: Paging, page: Page, progress: Progress): URL | undefined {
  if (paging.type === 'none') return undefined;
  if (paging.type === 'link') {
    const link = paging.next === undefined ? linkInHeader(page) : pointer(page, page.select(paging.next));
    if (link === undefined) return undefined;
    if (URL.canParse(link, page.url.href)) return new URL(link, page.url);
    throw unexpectedPage(page.label, 'its next link is not a URL', checkPaging);
  }
  if (paging.type === 'cursor') {
    const { next, header } = paging;
    const token = pointer(page, next === undefined ? page.headers.get(header as string) : page.select(next));
    return token === undefined ? undefined : withParameter(base, paging.parameter, token);
  }
  // A short page is not the end: a server may send fewer records than were asked for.
  const done = page.records.length === 0 || progress.records >= (page.total ?? Number.POSITIVE_INFINITY);
  return done ? undefined : firstUrl(base, paging, progress);
}

function pointer({ label }: Page, value: unknown): string | undefined {
  if (value === undefined || value === null || value === '' || value === false) return undefined;
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  const problem = 'what points to the next page is neither text nor a number';
  throw unexpectedPage(label, problem, 'Check `paging.next`');
}
