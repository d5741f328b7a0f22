import { setTimeout } from 'node:timers/promises';
import { RedError } from '@red/core';
import { type Advice, advise, checkInput, remedy, unlessCancelled } from '@red/core/internal';
import { remoteError } from '../remote/remote-error.js';
import { headersSchema, type RestSettings } from './rest-options.js';
import { retryAfterOf, retryDelay } from './retry-delay.js';

interface PageRequest {
  /** Names the API and the page, but not its URL, which can hold a key or a record's value. */
  readonly subject: string;
  readonly url: URL;
  /** The only origin that gets the headers. */
  readonly home: string;
  readonly signal: AbortSignal | undefined;
  /** Whether 404 and 416 mean an empty page. */
  readonly mayBePastEnd: boolean;
}

export interface Answer {
  /** After redirects. */
  readonly url: URL;
  readonly status: number;
  readonly headers: Headers;
  /** Unset where the server says that there is no content. */
  readonly bytes: Buffer | undefined;
}

interface Setback {
  readonly problem: string;
  readonly mayPass: boolean;
  readonly status?: number;
  readonly retryAfter?: string | null;
}

const redirects = [301, 302, 303, 307, 308];
const maxRedirects = 10;

export async function fetchPage(request: PageRequest, settings: RestSettings): Promise<Answer> {
  for (let attempts = 1; ; attempts++) {
    const outcome = await attempt(request, settings);
    if (!('problem' in outcome)) return outcome;

    const { problem, mayPass, status, retryAfter = null } = outcome;
    const fail = (more: string, advice: string | Advice): RedError =>
      remoteError('SOURCE_FAILED', request.subject, problem + more, advice, {
        status,
        attempts,
        transient: mayPass,
      });
    if (!mayPass) throw fail('', 'Check the URL and the headers');
    if (attempts > settings.retries) throw fail(` at attempt ${attempts}`, 'Run the load again later');
    const delay = retryDelay(attempts - 1, retryAfter, settings);
    if (delay > settings.maxRetryDelayMs)
      throw fail(
        ` and asks to wait ${Math.ceil(delay / 1000)} s`,
        advise`Run the load again then, or raise ${remedy.setting('maxRetryDelayMs')}`,
      );
    await setTimeout(delay, undefined, { signal: request.signal });
  }
}

export function checkHeaders(headers: unknown): Record<string, string> {
  return checkInput(headersSchema, headers ?? {}, 'The headers of rest()');
}

async function attempt(request: PageRequest, settings: RestSettings): Promise<Answer | Setback> {
  const given = settings.headers;
  const headers = checkHeaders(
    typeof given === 'function' ? await unlessCancelled(Promise.resolve(given()), request.signal) : given,
  );
  const timeout = AbortSignal.timeout(settings.timeoutMs);
  const signal = AbortSignal.any(request.signal ? [request.signal, timeout] : [timeout]);
  try {
    return await exchange({ ...request, signal }, headers, settings);
  } catch (error) {
    if (error instanceof RedError || request.signal?.aborted) throw error;
    if (timeout.aborted)
      return { problem: `no whole answer came within ${settings.timeoutMs} ms`, mayPass: true };
    const code = (error as { cause?: { code?: string } }).cause?.code ?? 'no code';
    return { problem: `the connection failed (${code})`, mayPass: !/CERT|SIGNATURE/.test(code) };
  }
}

/** Redirects are followed here, because `fetch` would take a header such as X-Api-Key along to any origin. */
async function exchange(
  { subject, url: first, home, signal, mayBePastEnd }: PageRequest,
  ownHeaders: Record<string, string>,
  { otherOrigins, maxPageBytes }: RestSettings,
): Promise<Answer | Setback> {
  let url = first;
  for (let followed = 0; followed <= maxRedirects; followed++) {
    if (home.startsWith('https:')) url = keptSecure(url, home, subject);
    if (url.origin !== home && !otherOrigins.includes(url.origin)) {
      const advice = advise`If that is right, add it to ${remedy.setting('otherOrigins')}, which get none of the headers`;
      throw remoteError('OTHER_ORIGIN', subject, `it leads to ${url.origin}`, advice);
    }
    const headers = new Headers(url.origin === home ? ownHeaders : {});
    if (!headers.has('accept')) headers.set('accept', 'application/json');
    const response = await fetch(url, { headers, redirect: 'manual', signal: signal ?? null });
    const { status, body } = response;
    const answer = { url, status, headers: response.headers };
    if (body && [200, 203, 206].includes(status))
      return { ...answer, bytes: await readBody(body, subject, maxPageBytes) };

    await body?.cancel();
    if (status === 204 || (mayBePastEnd && [404, 416].includes(status)))
      return { ...answer, bytes: undefined };
    const location = response.headers.get('location');
    if (!redirects.includes(status) || location === null || !URL.canParse(location, url.href))
      return refusal(response);
    url = new URL(location, url);
  }
  return { problem: `it redirects more than ${maxRedirects} times`, mayPass: false };
}

/** An API behind a proxy often writes its own links with http. Nothing that began with TLS goes on without it. */
function keptSecure(url: URL, home: string, subject: string): URL {
  if (url.protocol !== 'http:') return url;
  const secure = new URL(url.href.replace('http:', 'https:'));
  if (secure.origin === home) return secure;
  throw remoteError(
    'OTHER_ORIGIN',
    subject,
    `it leads from https to ${url.origin}`,
    'Ask the API for https links',
  );
}

function refusal({ status, headers }: Response): Setback {
  const retryAfter = retryAfterOf(status, headers);
  // Some APIs throttle with 403, and then say when to come back.
  const mayPass =
    status === 408 || status === 429 || (status >= 500 && status !== 501) || retryAfter !== null;
  return { problem: `the server answered ${status}`, mayPass, status, retryAfter };
}

async function readBody(body: AsyncIterable<Uint8Array>, subject: string, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes)
      throw remoteError(
        'LIMIT_EXCEEDED',
        subject,
        `it is over ${maxBytes} bytes`,
        advise`Ask for smaller pages, or raise ${remedy.setting('maxPageBytes')}`,
      );
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
