import { canonicalJson, parseJson } from '@red/core';
import { isRecord } from '../json/json-record.js';
import { remoteError } from '../remote/remote-error.js';
import { type Row, valueAtPath } from '../remote/rows.js';
import type { Answer } from './fetch-page.js';
import type { RestSettings, Selector } from './rest-options.js';

export interface Page {
  readonly subject: string;
  readonly url: URL;
  readonly link: string | null;
  readonly records: readonly Row[];
  readonly total: number | undefined;
  select(selector: Selector): unknown;
}

export function readPage(subject: string, { url, link, bytes }: Answer, settings: RestSettings): Page {
  if (!bytes) return { subject, url, link, records: [], total: undefined, select: () => undefined };
  const body = parseBody(subject, bytes);
  const select = (selector: Selector): unknown =>
    exactValue(typeof selector === 'string' ? valueAtPath(body, selector) : selector(body));

  const records = settings.records === undefined ? body : select(settings.records);
  if (!Array.isArray(records) || !records.every(isRecord))
    throw unexpectedPage(
      subject,
      'it has no array of objects where the records should be',
      'Check `records`',
    );
  const total = settings.total === undefined ? undefined : String(select(settings.total));
  if (total !== undefined && !/^\d+$/.test(total))
    throw unexpectedPage(subject, 'it has no total', 'Check `total`');
  return { subject, url, link, records, total: total === undefined ? undefined : Number(total), select };
}

export function unexpectedPage(subject: string, problem: string, advice: string): Error {
  return remoteError('UNEXPECTED_PAGE', subject, problem, advice);
}

function parseBody(subject: string, bytes: Buffer): unknown {
  try {
    return parseJson(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    if (error instanceof RangeError)
      throw remoteError(
        'LIMIT_EXCEEDED',
        subject,
        'it is nested too deeply to be read',
        'Ask for flatter records',
      );
    throw unexpectedPage(subject, 'it is not JSON in UTF-8', 'Check the URL and the headers');
  }
}

/** A number that JavaScript cannot be trusted with becomes text. */
export function exactValue(value: unknown): unknown {
  const wide =
    typeof value === 'number'
      ? Math.abs(value) > Number.MAX_SAFE_INTEGER
      : typeof value === 'object' && value !== null && !isRecord(value) && 'isLosslessNumber' in value;
  if (!wide) return value;
  const digits = canonicalJson(value);
  return typeof digits === 'string' ? digits : String(value);
}
