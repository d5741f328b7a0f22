import { setTimeout } from 'node:timers/promises';
import { RedError } from '@red/core';
import { type Advice, advise, remedy, unlessCancelled } from '@red/core/internal';
import { anySignal } from '../remote/read-context.js';
import { remoteError } from '../remote/remote-error.js';
import { checkHeaders, type RestSettings } from './rest-options.js';
import { retryAfterOf, retryDelay } from './retry-delay.js';

interface PageRequest extends RestSettings {
  /** Names the API and the page, but not its URL, which can hold an API key or a record's value. */
  readonly label: string;
  readonly url: URL;
  /** The only origin that gets the headers. */
  readonly apiOrigin: string;
  /** Whether 404 and 416 mean an empty page. */
  readonly mayBePastEnd: boolean;
}

export interface Answer extends Pick<PageRequest, 'label'> {
  /** The URL after any redirects. */
  readonly url: URL;
  readonly status: number;
  readonly headers: Headers;
  /** Undefined if the server says that there is no content. */
  readonly bytes: Buffer | undefined;
}

interface FailedAttempt {
  readonly problem: string;
  /** Whether another attempt may succeed. */
  readonly transient: boolean;
  readonly status?: number;
  readonly retryAfter?: string | null;
}

const redirects = [301, 302, 303, 307, 308];
const maxRedirects = 10;

/** Requests one page, and retries after a transient failure. */
export async function fetchPage(request: PageRequest): Promise<Answer> {
  for (let attempts = 1; ; attempts++) {
    const outcome = await attempt(request);
    if (!('problem' in outcome)) return outcome;

    const { problem, transient, status, retryAfter = null } = outcome;
    const fail = (more: string, advice: string | Advice): RedError =>
      remoteError('SOURCE_FAILED', request.label, problem + more, advice, { status, attempts, transient });
    if (!transient) throw fail('', 'Check the URL and the headers');
    if (attempts > request.retries) throw fail(` at attempt ${attempts}`, 'Run the load again later');
    const delay = retryDelay(attempts - 1, retryAfter, request);
    if (delay > request.maxRetryDelayMs) {
      const advice = advise`Run the load again then, or raise ${remedy.setting('maxRetryDelayMs')}`;
      throw fail(` and asks to wait ${Math.ceil(delay / 1000)} s`, advice);
    }
    await setTimeout(delay, undefined, { signal: request.signal });
  }
}

async function attempt(request: PageRequest): Promise<Answer | FailedAttempt> {
  const given = request.headers;
  const headers = checkHeaders(
    typeof given === 'function' ? await unlessCancelled(Promise.resolve(given()), request.signal) : given,
  );
  const timeout = AbortSignal.timeout(request.timeoutMs);
  const signal = anySignal(request.signal, timeout);
  try {
    return await followRedirects({ ...request, signal }, headers);
  } catch (error) {
    if (error instanceof RedError || request.signal?.aborted) throw error;
    if (timeout.aborted)
      return { problem: `no whole answer came within ${request.timeoutMs} ms`, transient: true };
    const code = (error as { cause?: { code?: string } }).cause?.code ?? 'no code';
    return { problem: `the connection failed (${code})`, transient: !/CERT|SIGNATURE/.test(code) };
  }
}

/** `fetch` must not follow redirects itself, because it would send a header such as X-Api-Key to any origin. */
async function followRedirects(
  { label, url: first, apiOrigin, signal, mayBePastEnd, otherOrigins, maxPageBytes }: PageRequest,
  ownHeaders: Record<string, string>,
): Promise<Answer | FailedAttempt> {
  let url = first;
  for (let followed = 0; followed <= maxRedirects; followed++) {
    if (apiOrigin.startsWith('https:')) url = requireHttps(url, apiOrigin, label);
    if (url.origin !== apiOrigin && !otherOrigins.includes(url.origin)) {
      const advice = advise`If that is right, add it to ${remedy.setting('otherOrigins')}, which get none of the headers`;
      throw remoteError('OTHER_ORIGIN', label, `it leads to ${url.origin}`, advice);
    }
    const headers = new Headers(url.origin === apiOrigin ? ownHeaders : {});
    if (!headers.has('accept')) headers.set('accept', 'application/json');
    const response = await fetch(url, { headers, redirect: 'manual', signal: signal ?? null });
    const { status, body } = response;
    const answer = { label, url, status, headers: response.headers };
    if (body && [200, 203, 206].includes(status))
      return { ...answer, bytes: await readBody(body, label, maxPageBytes) };

    await body?.cancel();
    if (status === 204 || (mayBePastEnd && [404, 416].includes(status)))
      return { ...answer, bytes: undefined };
    const location = response.headers.get('location');
    if (!redirects.includes(status) || location === null || !URL.canParse(location, url.href))
      return failureOf(response);
    url = new URL(location, url);
  }
  return { problem: `it redirects more than ${maxRedirects} times`, transient: false };
}

/** An API behind a proxy often links to itself with http. Such a link gets https, and any other http link is refused. */
function requireHttps(url: URL, apiOrigin: string, label: string): URL {
  if (url.protocol !== 'http:') return url;
  const secure = new URL(url.href.replace('http:', 'https:'));
  if (secure.origin === apiOrigin) return secure;
  const problem = `it leads from https to ${url.origin}`;
  throw remoteError('OTHER_ORIGIN', label, problem, 'Ask the API for https links');
}

function failureOf({ status, headers }: Response): FailedAttempt {
  const retryAfter = retryAfterOf(status, headers);
  // Some APIs throttle with 403, and then say when to retry.
  const transient = [408, 429].includes(status) || (status >= 500 && status !== 501) || retryAfter !== null;
  return { problem: `the server answered ${status}`, transient, status, retryAfter };
}

async function readBody(body: AsyncIterable<Uint8Array>, label: string, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) {
      const advice = advise`Ask for smaller pages, or raise ${remedy.setting('maxPageBytes')}`;
      throw remoteError('LIMIT_EXCEEDED', label, `it is over ${maxBytes} bytes`, advice);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
