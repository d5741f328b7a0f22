import { type Advice, canonicalJson, parseJson, repeatsProperty } from '@red/core/internal';
import { isRecord, repeatedProperty } from '../json/json-record.js';
import { valueAtPath } from '../remote/field-paths.js';
import { remoteError } from '../remote/remote-error.js';
import type { Row } from '../values/row-maker.js';
import type { Answer } from './fetch-page.js';
import { type PageHints, pageHints } from './page-hints.js';
import type { RestSettings, Selector } from './rest-options.js';

export interface Page extends Omit<Answer, 'bytes'> {
  readonly records: readonly Row[];
  /** The number of all records, if the option `total` says where to find it. */
  readonly total: number | undefined;
  readonly hints: PageHints;
  select(selector: Selector): unknown;
}

export function readPage({ bytes, ...answer }: Answer, settings: RestSettings): Page {
  const { label, status, headers } = answer;
  const body = bytes && parseBody(label, bytes, status);
  const hints = pageHints(body, headers);
  if (!bytes) return { ...answer, records: [], total: undefined, hints, select: () => undefined };
  const select = (selector: Selector): unknown =>
    exactValue(typeof selector === 'string' ? valueAtPath(body, selector) : selector(body, headers));

  const records = settings.records === undefined ? body : select(settings.records);
  if (!Array.isArray(records) || !records.every(isRecord)) {
    const problem = 'it has no array of objects where the records should be';
    throw unexpectedPage(label, problem, 'Check `records`');
  }
  const total = settings.total ? String(select(settings.total)) : undefined;
  if (total !== undefined && !/^\d+$/.test(total))
    throw unexpectedPage(label, 'it has no total', 'Check `total`');
  return { ...answer, records, total: total === undefined ? undefined : Number(total), hints, select };
}

export function unexpectedPage(label: string, problem: string, advice: string | Advice): Error {
  return remoteError('UNEXPECTED_PAGE', label, problem, advice);
}

function parseBody(label: string, bytes: Buffer, status: number): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    const body = parseJson(text);
    if (!repeatsProperty(text, body)) return body;
  } catch (error) {
    if (error instanceof RangeError) {
      const problem = 'it is nested too deeply to be read';
      throw remoteError('LIMIT_EXCEEDED', label, problem, 'Ask for flatter records');
    }
    if (status === 206) {
      const problem = 'the server sent only a part of it';
      throw remoteError('SOURCE_FAILED', label, problem, 'Send no Range of bytes', { status });
    }
    throw unexpectedPage(label, 'it is not JSON in UTF-8', 'Check the URL and the headers');
  }
  throw unexpectedPage(label, `an object ${repeatedProperty.problem}`, "Tell the API's owner");
}

/** Converts a number that a double may not hold exactly to text. Any other value stays as it is. */
export function exactValue(value: unknown): unknown {
  const wide =
    typeof value === 'number'
      ? Math.abs(value) > Number.MAX_SAFE_INTEGER
      : typeof value === 'object' && value !== null && !isRecord(value) && 'isLosslessNumber' in value;
  if (!wide) return value;
  const digits = canonicalJson(value);
  return typeof digits === 'string' ? digits : String(value);
}
