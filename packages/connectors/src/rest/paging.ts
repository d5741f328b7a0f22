import LinkHeader from 'http-link-header';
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

export function firstUrl(base: URL, paging: Paging): URL {
  return paging.type === 'link' || paging.type === 'cursor'
    ? base
    : counted(base, paging, { pages: 0, records: 0 });
}

/** The page after this one, if any. `progress` includes this one. */
export function nextUrl(base: URL, paging: Paging, page: Page, progress: Progress): URL | undefined {
  if (paging.type === 'link') {
    const link = paging.next === undefined ? linkInHeader(page) : pointer(page, page.select(paging.next));
    if (link === undefined) return undefined;
    if (URL.canParse(link, page.url.href)) return new URL(link, page.url);
    throw unexpectedPage(page.subject, 'its next link is not a URL', 'Check `paging`');
  }
  if (paging.type === 'cursor') {
    const token = pointer(page, page.select(paging.next));
    return token === undefined ? undefined : withParameter(base, paging.parameter, token);
  }
  // A short page is not the end: servers cap the size that was asked for.
  const done = page.records.length === 0 || progress.records >= (page.total ?? Number.POSITIVE_INFINITY);
  return done ? undefined : counted(base, paging, progress);
}

function counted(
  base: URL,
  { type, parameter = type, start }: Extract<Paging, { type: 'offset' | 'page' }>,
  { pages, records }: Progress,
): URL {
  return withParameter(
    base,
    parameter,
    String(type === 'page' ? (start ?? 1) + pages : (start ?? 0) + records),
  );
}

function linkInHeader({ subject, link }: Page): string | undefined {
  try {
    return LinkHeader.parse(link ?? '').rel('next')[0]?.uri;
  } catch {
    throw unexpectedPage(subject, 'its Link header cannot be read', 'Choose another `paging`');
  }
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
