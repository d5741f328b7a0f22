import { createHash } from 'node:crypto';
import { advise, remedy } from '@red/core/internal';
import { remoteError } from '../remote/remote-error.js';
import type { Row } from '../remote/rows.js';
import { fetchPage } from './fetch-page.js';
import { firstUrl, goesByPosition, isCounted, nextUrl, unfollowedPointer } from './paging.js';
import { type Page, readPage, unexpectedPage } from './read-page.js';
import type { RestSettings } from './rest-options.js';
import { shiftedRecords } from './shifted-records.js';

interface Visited {
  readonly url: URL;
  readonly texts: readonly string[];
  /** The records that were read just before these. */
  readonly before: readonly string[];
  readonly total: number | undefined;
}

/** All pages of a list, or an error: a part of the list must not pass for the whole. */
export async function* readPages(
  base: URL,
  settings: RestSettings,
  signal: AbortSignal | undefined,
): AsyncGenerator<Pick<Page, 'records' | 'headers'>> {
  const { paging, maxPages } = settings;
  const counted = isCounted(paging);
  const seen = new Set<string>();
  const progress = { pages: 0, records: 0 };
  let [fullSize, subject] = [0, ''];
  let previous: Visited | undefined;

  const get = async (url: URL, mayBePastEnd: boolean): Promise<Page> =>
    readPage(
      subject,
      await fetchPage({ subject, url, home: base.origin, signal, mayBePastEnd }, settings),
      settings,
    );

  function refuseRepeat(text: string): void {
    const mark = createHash('sha256').update(text).digest('base64');
    if (seen.has(mark))
      throw remoteError(
        'PAGING_LOOP',
        subject,
        'it repeats an earlier page',
        advise`Check ${remedy.setting('paging')}`,
      );
    seen.add(mark);
  }

  /** A page that is not there is the end only if the one after it has nothing either. */
  async function refuseGap({ status }: Page): Promise<void> {
    const after = firstUrl(base, paging, { pages: progress.pages, records: progress.records + fullSize });
    if ((await get(after, true)).records.length > 0)
      throw remoteError(
        'SOURCE_FAILED',
        subject,
        `the server answered ${status}, but has a page after it`,
        'Run the load again later',
        { status },
      );
  }

  async function recover(
    { url, texts, before }: Visited,
    next: readonly string[],
    isLast: boolean,
  ): Promise<Row[]> {
    const { records } = await get(url, true);
    // The list may have shrunk since, which skips nothing at its end.
    if (records.length === 0 && isLast) return [];
    const shifted = shiftedRecords(texts, [...before, ...next], records);
    if (shifted) return shifted;
    throw remoteError(
      'SOURCE_CHANGED',
      subject,
      'the list changed so much during the read that records may have been skipped',
      'Run the load again, or page by links or tokens',
    );
  }

  for (let url: URL | undefined = firstUrl(base, paging); url; ) {
    subject = `Page ${++progress.pages} of the API at ${base.origin}`;
    if (progress.pages > maxPages)
      throw remoteError(
        'LIMIT_EXCEEDED',
        subject,
        `there are over ${maxPages} pages`,
        advise`Ask for larger pages, or raise ${remedy.setting('maxPages')}`,
      );

    if (!counted) refuseRepeat(url.href);
    const hasAll = previous?.total !== undefined && progress.records >= previous.total;
    const page = await get(url, previous !== undefined && (counted || hasAll));
    const byPosition = counted || goesByPosition(url) || previous === undefined;
    const texts = byPosition ? page.records.map((record) => JSON.stringify(record)) : [];
    // A server that does not know the parameter gives its first page under ever new URLs.
    if (counted) refuseRepeat(texts.join());
    const total = settings.total === false ? undefined : (page.total ?? page.hints.total ?? previous?.total);
    const wasFull = previous?.texts.length === fullSize;
    if (counted && [204, 404, 416].includes(page.status) && total === undefined && wasFull)
      await refuseGap(page);
    progress.records += page.records.length;
    fullSize = Math.max(fullSize, page.records.length);

    const next = nextUrl(base, paging, page, progress);
    if (!next) refuseEarlyEnd(page, settings, progress, paging.type === 'none' ? page.total : total);
    yield page;

    // An unchanged total proves nothing, since one record may have come while another went.
    let before: readonly string[] = [];
    if (previous && previous.texts.length > 0 && byPosition) {
      const records = await recover(previous, texts, !next && texts.length === 0 && !wasFull);
      yield { headers: page.headers, records };
      before = [...previous.texts, ...records.map((record) => JSON.stringify(record))];
    }
    previous = { url, texts, total, before };
    if (!next && texts.length > 0 && before.length > 0)
      yield { headers: page.headers, records: await recover(previous, [], true) };
    url = next;
  }
}

function refuseEarlyEnd(
  page: Page,
  { paging }: RestSettings,
  { pages, records }: { readonly pages: number; readonly records: number },
  total: number | undefined,
): void {
  const advice = advise`Check ${remedy.setting('paging')}, or set it to { type: 'none' } if one page is all that you want`;
  const pointer = unfollowedPointer(paging, page, pages === 1);
  if (pointer !== undefined)
    throw unexpectedPage(
      page.subject,
      `its "${pointer}" tells of a next page that \`paging\` does not find`,
      advice,
    );
  if (records < (total ?? 0))
    throw unexpectedPage(
      page.subject,
      `it is the last, after ${records} of a total of ${total} records`,
      advise`${advice}. If that total counts something else, set ${remedy.setting('total')} to false`,
    );
}
