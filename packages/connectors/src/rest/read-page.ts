import type { Advice } from '@red/core/internal';
import { canonicalJson, parseJson, repeatsProperty } from '@red/core/internal';
import { isRecord, repeatedProperty } from '../json/json-record.js';
import { remoteError } from '../remote/remote-error.js';
import { type Row, valueAtPath } from '../remote/rows.js';
import type { Answer } from './fetch-page.js';
import { type PageHints, pageHints } from './page-hints.js';
import type { RestSettings, Selector } from './rest-options.js';

export interface Page {
  readonly subject: string;
  readonly url: URL;
  readonly status: number;
  readonly headers: Headers;
  readonly records: readonly Row[];
  /** Where the option `total` says that it is. */
  readonly total: number | undefined;
  readonly hints: PageHints;
  select(selector: Selector): unknown;
}

export function readPage(subject: string, { bytes, ...answer }: Answer, settings: RestSettings): Page {
  const { status, headers } = answer;
  if (!bytes) {
    const hints = pageHints(undefined, headers);
    return { ...answer, subject, records: [], total: undefined, hints, select: () => undefined };
  }
  const body = parseBody(subject, bytes, status);
  const select = (selector: Selector): unknown =>
    exactValue(typeof selector === 'string' ? valueAtPath(body, selector) : selector(body, headers));

  const records = settings.records === undefined ? body : select(settings.records);
  if (!Array.isArray(records) || !records.every(isRecord))
    throw unexpectedPage(
      subject,
      'it has no array of objects where the records should be',
      'Check `records`',
    );
  const total = settings.total ? String(select(settings.total)) : undefined;
  if (total !== undefined && !/^\d+$/.test(total))
    throw unexpectedPage(subject, 'it has no total', 'Check `total`');
  return {
    ...answer,
    subject,
    records,
    total: total === undefined ? undefined : Number(total),
    hints: pageHints(body, headers),
    select,
  };
}

export function unexpectedPage(subject: string, problem: string, advice: string | Advice): Error {
  return remoteError('UNEXPECTED_PAGE', subject, problem, advice);
}

function parseBody(subject: string, bytes: Buffer, status: number): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    const body = parseJson(text);
    if (!repeatsProperty(text, body)) return body;
  } catch (error) {
    if (error instanceof RangeError)
      throw remoteError(
        'LIMIT_EXCEEDED',
        subject,
        'it is nested too deeply to be read',
        'Ask for flatter records',
      );
    if (status === 206)
      throw remoteError(
        'SOURCE_FAILED',
        subject,
        'the server sent only a part of it',
        'Send no Range of bytes',
        { status },
      );
    throw unexpectedPage(subject, 'it is not JSON in UTF-8', 'Check the URL and the headers');
  }
  throw unexpectedPage(subject, `an object ${repeatedProperty.problem}`, "Tell the API's owner");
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
