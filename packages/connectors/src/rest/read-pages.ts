import { createHash } from 'node:crypto';
import { advise, remedy } from '@red/core/internal';
import { remoteError } from '../remote/remote-error.js';
import type { Row } from '../values/row-maker.js';
import { fetchPage } from './fetch-page.js';
import { checkPaging, firstUrl, isByPosition, isCounted, nextUrl, unfollowedPointer } from './paging.js';
import { type Page, readPage, unexpectedPage } from './read-page.js';
import type { RestSettings } from './rest-options.js';
import { shiftedRecords } from './shifted-records.js';

interface PreviousPage {
  readonly url: URL;
  /** Its records as JSON. Empty where paging is not by position. */
  readonly texts: readonly string[];
  /** The records that were read just before these. */
  readonly before: readonly string[];
  readonly total: number | undefined;
}

/**
 * Reads all pages of a list, or fails. A full load ends every key that it does not get, so no record may be missed.
 * With paging by position, each page is read again after the next one, to find records that moved between them.
 */
export async function* readPages(
  base: URL,
  settings: RestSettings,
): AsyncGenerator<Pick<Page, 'records' | 'headers'>> {
  const { paging, maxPages } = settings;
  const counted = isCounted(paging);
  const seen = new Set<string>();
  const progress = { pages: 0, records: 0 };
  let [fullSize, label] = [0, ''];
  let previous: PreviousPage | undefined;

  const get = async (url: URL, mayBePastEnd: boolean): Promise<Page> =>
    readPage(await fetchPage({ ...settings, label, url, apiOrigin: base.origin, mayBePastEnd }), settings);

  function refuseRepeat(text: string): void {
    const digest = createHash('sha256').update(text).digest('base64');
    if (seen.has(digest)) throw remoteError('PAGING_LOOP', label, 'it repeats an earlier page', checkPaging);
    seen.add(digest);
  }

  /** A missing page is the end of the list only if the page after it has no records either. */
  async function refuseGap({ status }: Page): Promise<void> {
    const after = firstUrl(base, paging, { pages: progress.pages, records: progress.records + fullSize });
    if ((await get(after, true)).records.length === 0) return;
    const problem = `the server answered ${status}, but has a page after it`;
    throw remoteError('SOURCE_FAILED', label, problem, 'Run the load again later', { status });
  }

  /** Reads a page again, and gives the records that have moved into it and were not read yet. */
  async function readShifted(
    { url, texts, before }: PreviousPage,
    next: readonly string[],
    isLast: boolean,
  ): Promise<Row[]> {
    const { records } = await get(url, true);
    // The last page may be gone because the list has shrunk. No record is skipped by that.
    if (records.length === 0 && isLast) return [];
    const shifted = shiftedRecords(texts, [...before, ...next], records);
    if (shifted) return shifted;
    const problem = 'the list changed so much during the read that records may have been skipped';
    throw remoteError('SOURCE_CHANGED', label, problem, 'Run the load again, or page by links or tokens');
  }

  function refuseEarlyEnd(page: Page, total: number = 0): void {
    const advice = advise`${checkPaging}, or set it to { type: 'none' } if one page is all that you want`;
    const pointer = unfollowedPointer(paging, page, progress.pages === 1);
    if (pointer !== undefined) {
      const problem = `its "${pointer}" tells of a next page that \`paging\` does not find`;
      throw unexpectedPage(label, problem, advice);
    }
    if (progress.records >= total) return;
    const problem = `it is the last, after ${progress.records} of a total of ${total} records`;
    const orNoTotal = advise`If that total counts something else, set ${remedy.setting('total')} to false`;
    throw unexpectedPage(label, problem, advise`${advice}. ${orNoTotal}`);
  }

  for (let url: URL | undefined = firstUrl(base, paging); url; ) {
    label = `Page ${++progress.pages} of the API at ${base.origin}`;
    if (progress.pages > maxPages) {
      const advice = advise`Ask for larger pages, or raise ${remedy.setting('maxPages')}`;
      throw remoteError('LIMIT_EXCEEDED', label, `there are over ${maxPages} pages`, advice);
    }

    if (!counted) refuseRepeat(url.href);
    const hasAll = previous?.total !== undefined && progress.records >= previous.total;
    const page = await get(url, previous !== undefined && (counted || hasAll));
    const byPosition = counted || isByPosition(url) || previous === undefined;
    const texts = byPosition ? page.records.map((record) => JSON.stringify(record)) : [];
    // A server that ignores the paging parameter sends its first page again for each new URL.
    if (counted) refuseRepeat(texts.join());
    const total = settings.total === false ? undefined : (page.total ?? page.hints.total ?? previous?.total);
    const wasFull = previous?.texts.length === fullSize;
    if (counted && [204, 404, 416].includes(page.status) && total === undefined && wasFull)
      await refuseGap(page);
    progress.records += page.records.length;
    fullSize = Math.max(fullSize, page.records.length);

    const next = nextUrl(base, paging, page, progress);
    if (!next) refuseEarlyEnd(page, paging.type === 'none' ? page.total : total);
    yield page;

    // An unchanged total proves nothing, because one record may have been added and another deleted.
    let before: readonly string[] = [];
    if (previous && previous.texts.length > 0 && byPosition) {
      const records = await readShifted(previous, texts, !next && texts.length === 0 && !wasFull);
      yield { headers: page.headers, records };
      before = [...previous.texts, ...records.map((record) => JSON.stringify(record))];
    }
    previous = { url, texts, total, before };
    if (!next && texts.length > 0 && before.length > 0)
      yield { headers: page.headers, records: await readShifted(previous, [], true) };
    url = next;
  }
}
