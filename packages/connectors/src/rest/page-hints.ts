import { isRecord } from '../json/json-record.js';

/** What a page says of the whole list under the names that most APIs use, whatever the options say. */
export interface PageHints {
  readonly total: number | undefined;
  /** The name of a field or header that points to a next page, unless the page says that it is the last. */
  readonly next: string | undefined;
  /** The name of a flag that says that more records follow. */
  readonly more: string | undefined;
}

const holders =
  /^(?:links|meta|metadata|responsemetadata|paging|pagination|page|pageinfo|info|cursor|d|data)$/;
const totals = /^(?:x|odata)?total(?:count|items|records|results|elements|entries|size)?$|^odatacount$/;
const pointers =
  /^(?:x|odata)?(?:next(?:page|records)?(?:link|url|uri|href|cursor|token|offset)?|continuationtoken)$/;
const flags = /^(?:x)?has(?:more|next)(?:pages?|results|items)?$/;

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '');
type Field = readonly [path: string, name: string, value: unknown];

function fieldsOf(holder: unknown, prefix: string = '', depth: number = 0): Field[] {
  if (!isRecord(holder) || depth > 2) return [];
  return Object.entries(holder).flatMap(([name, value]): Field[] => [
    [prefix + name, plain(name), value],
    ...(holders.test(plain(name)) ? fieldsOf(value, `${prefix}${name}.`, depth + 1) : []),
  ]);
}

function pointsSomewhere(value: unknown): boolean {
  return isRecord(value) ? Object.values(value).some(Boolean) : Boolean(value);
}

export function pageHints(body: unknown, headers: Headers): PageHints {
  const fields = [
    ...fieldsOf(body),
    ...Array.from(headers, ([name, value]): Field => [name, plain(name), value]),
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
