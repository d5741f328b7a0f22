import { isRecord } from '../json/json-record.js';

/** Signs of further pages, found under the names that most APIs use. They reveal a `paging` option that is wrong. */
export interface PageHints {
  readonly total: number | undefined;
  /** The name of a field or header that points to a next page, unless the page says that it is the last. */
  readonly next: string | undefined;
  /** The name of a flag that says that more records follow. */
  readonly more: string | undefined;
}

// These patterns match names in lower case and without punctuation: `X-Total-Count` is `xtotalcount`.
const containers =
  /^(?:links|meta|metadata|responsemetadata|paging|pagination|page|pageinfo|info|cursor|d|data)$/;
const totals = /^(?:x|odata)?total(?:count|items|records|results|elements|entries|size)?$|^odatacount$/;
const pointers =
  /^(?:x|odata)?(?:next(?:page|records)?(?:link|url|uri|href|cursor|token|offset)?|continuationtoken)$/;
const flags = /^(?:x)?has(?:more|next)(?:pages?|results|items)?$/;

const normalised = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '');
type Field = readonly [path: string, name: string, value: unknown];

function fieldsOf(parent: unknown, prefix: string = '', depth: number = 0): Field[] {
  if (!isRecord(parent) || depth > 2) return [];
  return Object.entries(parent).flatMap(([name, value]): Field[] => [
    [prefix + name, normalised(name), value],
    ...(containers.test(normalised(name)) ? fieldsOf(value, `${prefix}${name}.`, depth + 1) : []),
  ]);
}

function pointsSomewhere(value: unknown): boolean {
  return isRecord(value) ? Object.values(value).some(Boolean) : Boolean(value);
}

export function pageHints(body: unknown, headers: Headers): PageHints {
  const fields = [
    ...fieldsOf(body),
    ...Array.from(headers, ([name, value]): Field => [name, normalised(name), value]),
  ];
  const named = (pattern: RegExp): Field[] => fields.filter(([, name]) => pattern.test(name));
  const flagged = (state: string): Field | undefined =>
    named(flags).find(([, , value]) => String(value) === state);

  const inRange = /^(?!bytes)[^/]*\/(\d+)$/.exec(headers.get('content-range') ?? '')?.[1];
  const total = inRange ?? named(totals).find(([, , value]) => /^\d+$/.test(String(value)))?.[2];
  return {
    total: total === undefined ? undefined : Number(total),
    next: flagged('false') ? undefined : named(pointers).find(([, , value]) => pointsSomewhere(value))?.[0],
    more: flagged('true')?.[0],
  };
}
