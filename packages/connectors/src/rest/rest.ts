import { createHash } from 'node:crypto';
import { checkInput } from '@red/core';
import type { Incremental, Whole } from '../remote/cursor-options.js';
import { positionText } from '../remote/position.js';
import { remoteError } from '../remote/remote-error.js';
import { type CursorSource, type Reading, type RowSource, remoteSource } from '../remote/remote-source.js';
import { type Row, rowMaker, valueAtPath } from '../remote/rows.js';
import { checkHeaders, fetchPage } from './fetch-page.js';
import { firstUrl, nextUrl, withParameter } from './paging.js';
import { exactValue, readPage, unexpectedPage } from './read-page.js';
import {
  type RestCursorOptions,
  type RestOptions,
  type RestSettings,
  restOptionsSchema,
  urlSchema,
} from './rest-options.js';

/**
 * The records of a JSON API, page by page. A page that fails for good fails the whole reading.
 *
 * @example rest('https://api.example.com/orders', { headers: { authorization }, records: 'data' })
 */
export function rest(url: string | URL, options: Incremental<RestOptions, RestCursorOptions>): CursorSource;
export function rest(url: string | URL, options?: Whole<RestOptions>): RowSource;
export function rest(givenUrl: string | URL, options: RestOptions = {}): RowSource | CursorSource {
  const url = checkInput(urlSchema, String(givenUrl), 'The URL of rest()');
  const settings = checkInput(restOptionsSchema, options, 'The options of rest()');
  if (typeof settings.headers !== 'function') checkHeaders(settings.headers);
  return remoteSource(
    {
      subject: `The API at ${url.origin}`,
      identity: [url.href, settings.records, settings.fields],
      spelling: {},
      batches: (reading) => pages(url, settings, reading),
      // What is not a RedError by now comes from the application's own functions.
      failure: (error) => error,
    },
    settings,
  );
}

async function* pages(
  given: URL,
  settings: RestSettings,
  { from, signal, setHeader }: Reading,
): AsyncGenerator<Row[]> {
  const { cursor, fields, paging, maxPages } = settings;
  const base = cursor && from ? withParameter(given, cursor.parameter, positionText(from)) : given;
  if (fields) setHeader(fields);
  const rowOf = recordReader(fields);
  const counts = paging.type === 'offset' || paging.type === 'page';
  const seen = new Set<string>();
  const progress = { pages: 0, records: 0 };

  for (let url: URL | undefined = firstUrl(base, paging); url; ) {
    const subject: string = `Page ${++progress.pages} of the API at ${base.origin}`;
    const refuseRepeat = (text: string): void => {
      const mark = createHash('sha256').update(text).digest('base64');
      if (seen.has(mark))
        throw remoteError('PAGING_LOOP', subject, 'it repeats an earlier page', 'Check `paging`');
      seen.add(mark);
    };
    if (progress.pages > maxPages)
      throw remoteError(
        'LIMIT_EXCEEDED',
        subject,
        `there are over ${maxPages} pages`,
        'Ask for larger pages, or raise maxPages',
      );

    if (!counts) refuseRepeat(url.href);
    const page = readPage(
      subject,
      await fetchPage({ subject, url, home: base.origin, signal }, settings),
      settings,
    );
    // A server that does not know the parameter gives its first page under ever new URLs.
    if (counts) refuseRepeat(JSON.stringify(page.records));
    progress.records += page.records.length;
    url = nextUrl(base, paging, page, progress);
    if (!url && progress.records < (page.total ?? 0))
      throw unexpectedPage(
        subject,
        `it is the last, after ${progress.records} of ${page.total} records`,
        'Check `paging`',
      );
    yield page.records.map(rowOf);
  }
}

function recordReader(fields: readonly string[] | undefined): (record: Row) => Row {
  if (fields) {
    const makeRow = rowMaker(fields);
    return (record) => makeRow((index) => exactValue(valueAtPath(record, fields[index] as string)));
  }
  return (record) => {
    for (const name of Object.keys(record)) record[name] = exactValue(record[name]);
    return record;
  };
}
