import { checkInput, limits } from '@red/core/internal';
import { z } from 'zod';
import { type CursorOptions, cursorShape } from '../remote/cursor-options.js';
import { fieldsShape } from '../remote/field-paths.js';
import { type RemoteOptions, remoteShape, timeoutSchema } from '../remote/remote-options.js';

/** A dotted path into a page's body, or a function of the body and the headers. */
// biome-ignore lint/suspicious/noExplicitAny: the caller knows the shape of the API's answers.
export type Selector = string | ((body: any, headers: Headers) => unknown);

/** How `rest` finds the next page. */
export type Paging =
  /** The `next` link of the Link header, or with `next`, a URL in the body. */
  | { readonly type: 'link'; readonly next?: Selector | undefined }
  /** A token in the body, which goes into a parameter of the next request. */
  | {
      readonly type: 'cursor';
      readonly next: Selector;
      readonly header?: undefined;
      readonly parameter: string;
    }
  /** The same, with the token in a header. */
  | {
      readonly type: 'cursor';
      readonly header: string;
      readonly next?: undefined;
      readonly parameter: string;
    }
  /** Only the first page is read. */
  | { readonly type: 'none' }
  /** The number of records read so far, or the number of the page. `start` is 0 for offsets and 1 for pages. */
  | {
      readonly type: 'offset' | 'page';
      readonly parameter?: string | undefined;
      readonly start?: number | undefined;
    };

/** The `cursor` option of `rest`. */
export interface RestCursorOptions extends CursorOptions {
  /** The query parameter that asks for the records from a time or number on. */
  readonly parameter: string;
}

type HeaderValues = Readonly<Record<string, string>>;

/** The options of `rest`. */
export interface RestOptions extends RemoteOptions {
  /** Sent only to the URL's own origin. A function is called before each attempt, so it can renew a token. */
  readonly headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>) | undefined;
  /** Where the array of records is. Unset, the body is that array. */
  readonly records?: Selector | undefined;
  /** Names or dotted paths to take from each record, with null for a missing one. Unset, records stay as they are. */
  readonly fields?: readonly string[] | undefined;
  /** Those of `fields` that may be missing from all records. Any other such field fails the read. */
  readonly optionalFields?: readonly string[] | undefined;
  /** `{ type: 'link' }` unless set. */
  readonly paging?: Paging | undefined;
  /** Where a page has the number of all records. The read fails if it ends with fewer. With `false`, none is looked for. */
  readonly total?: Selector | false | undefined;
  /** Origins to which a redirect or link may lead. They get none of `headers`. */
  readonly otherOrigins?: readonly string[] | undefined;
  /** The time limit of each attempt, including the body. 60,000 unless set. */
  readonly timeoutMs?: number | undefined;
  /** The number of retries for each page. 5 unless set. */
  readonly retries?: number | undefined;
  /** The maximum wait before the first retry. It doubles with each retry. 1,000 unless set. */
  readonly retryDelayMs?: number | undefined;
  /** The maximum of any wait. A longer `Retry-After` fails the read. 300,000 unless set. */
  readonly maxRetryDelayMs?: number | undefined;
  /** 100,000 unless set. */
  readonly maxPages?: number | undefined;
  /** The limit on a page's size after decompression. 64 MiB unless set. */
  readonly maxPageBytes?: number | undefined;
}

const text = z.string().min(1);
const selector = z.custom<Selector>(
  (given) => typeof given === 'function' || (typeof given === 'string' && given !== ''),
  'expected a dotted path or a function',
);
const headerName = /^[\w!#$%&'*+.^`|~-]+$/;
const delay = z.number().min(0).max(86_400_000);

export const urlSchema = z
  .url({ protocol: /^https?$/ })
  .transform((given) => new URL(given))
  .refine(({ username, password }) => !username && !password, 'give the login in `headers`, not in the URL');

const headerValue = z
  .string()
  .trim()
  .regex(/^[\t\x20-\x7e\x80-\xff]*$/, 'holds a character that a header cannot carry');

const headersSchema = z
  .custom<Record<string, string>>(
    (given) => typeof given === 'object' && Object.keys(given ?? {}).every((name) => headerName.test(name)),
    'expected an object with the names of headers as keys',
  )
  .pipe(z.record(z.string(), headerValue));

/** Checked here, because the error of `Headers` would quote a secret. A bad name could hold one too, so it is not shown. */
export function checkHeaders(headers: unknown): Record<string, string> {
  return checkInput(headersSchema, headers ?? {}, 'The headers of rest()');
}

export const restOptionsSchema = z.strictObject({
  ...remoteShape,
  cursor: z.strictObject({ ...cursorShape, parameter: text }).optional(),
  headers: z.custom<RestOptions['headers']>().optional(),
  records: selector.optional(),
  ...fieldsShape,
  paging: z
    .discriminatedUnion('type', [
      z.strictObject({ type: z.literal('link'), next: selector.optional() }),
      z.strictObject({ type: z.literal('none') }),
      z
        .strictObject({
          type: z.literal('cursor'),
          next: selector.optional(),
          header: z.string().regex(headerName).optional(),
          parameter: text,
        })
        .refine(
          ({ next, header }) => (next === undefined) !== (header === undefined),
          'expected either next or header',
        )
        .transform((paging) => paging as Extract<Paging, { type: 'cursor' }>),
      z.strictObject({
        type: z.enum(['offset', 'page']),
        parameter: text.optional(),
        start: z.int().min(0).optional(),
      }),
    ])
    .default({ type: 'link' }),
  total: selector.or(z.literal(false)).optional(),
  otherOrigins: z.array(urlSchema.transform(({ origin }) => origin)).default([]),
  timeoutMs: timeoutSchema,
  retries: z.int().min(0).max(100).default(5),
  retryDelayMs: delay.default(1_000),
  maxRetryDelayMs: delay.default(300_000),
  maxPages: z.int().min(1).max(10_000_000).default(100_000),
  maxPageBytes: z
    .int()
    .min(1)
    .max(256 * 2 ** 20)
    .default(limits.recordBytes),
});

export type RestSettings = z.output<typeof restOptionsSchema>;
