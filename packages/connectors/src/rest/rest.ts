import { checkInput } from '@red/core/internal';
import type { WithCursor, WithoutCursor } from '../remote/cursor-options.js';
import { MissingFields, valueAtPath } from '../remote/field-paths.js';
import { positionText } from '../remote/position.js';
import type { ReadContext } from '../remote/read-context.js';
import { type CursorSource, type RowSource, remoteSource } from '../remote/remote-source.js';
import { type Row, rowMaker } from '../values/row-maker.js';
import { withParameter } from './paging.js';
import { exactValue } from './read-page.js';
import { readPages } from './read-pages.js';
import {
  checkHeaders,
  type RestCursorOptions,
  type RestOptions,
  restOptionsSchema,
  urlSchema,
} from './rest-options.js';

/**
 * The records of a JSON API, page by page. If a page still fails after its retries, the whole read fails.
 *
 * @example rest('https://api.example.com/orders', { headers: { authorization }, records: 'data' })
 */
export function rest(url: string | URL, options: WithCursor<RestOptions, RestCursorOptions>): CursorSource;
export function rest(url: string | URL, options?: WithoutCursor<RestOptions>): RowSource;
export function rest(givenUrl: string | URL, options: RestOptions = {}): RowSource | CursorSource {
  const url = checkInput(urlSchema, String(givenUrl), 'The URL of rest()');
  const settings = checkInput(restOptionsSchema, options, 'The options of rest()');
  if (typeof settings.headers !== 'function') checkHeaders(settings.headers);
  const { cursor, fields } = settings;
  const label = `The API at ${url.origin}`;

  async function* batches({ from, cursorReading, signal, setHeader }: ReadContext): AsyncGenerator<Row[]> {
    const base = cursor && from ? withParameter(url, cursor.parameter, positionText(from)) : url;
    if (fields) setHeader(fields);
    const rowOf = recordReader(fields);
    const missing = new MissingFields(settings);
    for await (const { records, headers } of readPages(base, { ...settings, signal })) {
      const now = Date.parse(headers.get('date') ?? '') / 1000;
      if (!Number.isNaN(now)) cursorReading?.setActivity({ now });
      for (const record of records) missing.note(record);
      yield records.map(rowOf);
    }
    if (!from) missing.check(label);
  }

  return remoteSource(settings, { label, identity: [url.href, settings.records, fields], batches });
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
