import { advise, remedy } from '@red/core/internal';
import { nextLink, parseLinkHeader } from './link-header.js';
import { type Page, unexpectedPage } from './read-page.js';
import type { Paging } from './rest-options.js';

interface Progress {
  readonly pages: number;
  readonly records: number;
}

/** The other parameters keep their spelling, on which a signature may depend. */
export function withParameter(url: URL, name: string, value: string): URL {
  const others = url.search
    .slice(1)
    .split('&')
    .filter((pair) => pair !== '' && !new URLSearchParams(pair).has(name));
  const next = new URL(url);
  next.search = [...others, new URLSearchParams([[name, value]])].join('&');
  return next;
}

type Counted = Extract<Paging, { type: 'offset' | 'page' }>;

export function isCounted(paging: Paging): paging is Counted {
  return paging.type === 'offset' || paging.type === 'page';
}

/** Whether a link names its page by a count, so that records move between pages when others are deleted. */
export function goesByPosition(url: URL): boolean {
  const names = /^\W?(?:offset|skip|start(?:_?at)?|page(?:\[(?:number|offset)\])?)$/i;
  return [...url.searchParams].some(([name, value]) => names.test(name) && /^\d+$/.test(value));
}

/** The first page to ask for, once `progress` is made. */
export function firstUrl(base: URL, paging: Paging, progress: Progress = { pages: 0, records: 0 }): URL {
  return isCounted(paging) ? counted(base, paging, progress) : base;
}

/** For what `paging` takes for the last page: the name of something in it that tells of a further one. */
export function unfollowedPointer(paging: Paging, page: Page, isFirst: boolean): string | undefined {
  if (paging.type === 'none') return undefined;
  if (isCounted(paging) || page.hints.more !== undefined)
    return page.records.length > 0 ? page.hints.more : undefined;
  // Paging that has led to a second page is set right.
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
    throw unexpectedPage(
      page.subject,
      'its next link is not a URL',
      advise`Check ${remedy.setting('paging')}`,
    );
  }
  if (paging.type === 'cursor') {
    const token = pointer(
      page,
      paging.next === undefined ? page.headers.get(paging.header as string) : page.select(paging.next),
    );
    return token === undefined ? undefined : withParameter(base, paging.parameter, token);
  }
  // A short page is not the end: servers cap the size that was asked for.
  const done = page.records.length === 0 || progress.records >= (page.total ?? Number.POSITIVE_INFINITY);
  return done ? undefined : counted(base, paging, progress);
}

function counted(base: URL, { type, parameter = type, start }: Counted, { pages, records }: Progress): URL {
  return withParameter(
    base,
    parameter,
    String(type === 'page' ? (start ?? 1) + pages : (start ?? 0) + records),
  );
}

function linkInHeader({ subject, url, headers }: Page): string | undefined {
  const links = parseLinkHeader(headers.get('link') ?? '');
  if (!links)
    throw unexpectedPage(
      subject,
      'its Link header cannot be read',
      advise`Choose another ${remedy.setting('paging')}`,
    );
  return nextLink(links, url);
}

function pointer({ subject }: Page, value: unknown): string | undefined {
  if (value === undefined || value === null || value === '' || value === false) return undefined;
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  throw unexpectedPage(
    subject,
    'what points to the next page is neither text nor a number',
    'Check `paging.next`',
  );
}
