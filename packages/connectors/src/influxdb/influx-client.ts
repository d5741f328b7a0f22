import type { RedError } from '@red/core';
import { takeTlsParameters, tlsConnectOptions, tlsSettings, unlessCancelled } from '@red/core/internal';
import { InfluxDB } from 'influx';
import { anySignal } from '../remote/read-context.js';
import { readFailure } from '../remote/remote-error.js';

export interface Series {
  readonly values: readonly (readonly unknown[])[];
  /** The server's `max-row-limit` has cut the answer short. */
  readonly partial?: boolean;
}

export type RunQuery = (statement: string) => Promise<Series>;

interface Answer {
  readonly results: readonly { readonly series?: readonly Series[]; readonly error?: string }[];
}

interface ClientOptions {
  readonly label: string;
  readonly database: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
}

/** Other messages of the server can quote a value. */
const safeMessages = /^(?:database not found|retention policy not found|max-select-\w+ limit exceed)/;

export function influxClient(url: URL, { label, database, timeoutMs, signal }: ClientOptions): RunQuery {
  const tls = tlsSettings(takeTlsParameters(url.search).parameters);
  // HTTP cannot fall back from TLS to plain text, so `prefer` means no TLS.
  const required = tls && tls.mode !== 'disable' && tls.mode !== 'prefer' ? tls : undefined;
  const secure = url.protocol === 'https:' || required !== undefined;
  // An https URL is always fully verified, whatever its `sslmode` is.
  const options =
    required &&
    tlsConnectOptions(url.protocol === 'https:' ? { ...required, mode: 'verify-full' } : required);
  const client = new InfluxDB({
    protocol: secure ? 'https' : 'http',
    host: url.hostname,
    port: Number(url.port) || (secure ? 443 : 80),
    path: url.pathname.replace(/\/$/, ''),
    username: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    ...(options && { options }),
    pool: { requestTimeout: 2 * timeoutMs, maxRetries: 0 },
  });

  return async (statement) => {
    const timeout = new AbortController();
    // Unlike AbortSignal.timeout, this keeps the process alive when the socket is gone.
    const timer = setTimeout(() => timeout.abort(), timeoutMs);
    const either = anySignal(signal, timeout.signal);
    let answer: Answer;
    try {
      // The client's promise never settles if the response is cut off, so the signal has to end the wait.
      answer = await unlessCancelled(
        client.queryRaw(statement, { database, method: 'POST', signal: either }),
        either,
      );
    } catch (error) {
      if (timeout.signal.aborted)
        throw readFailure(label, 'TIMEOUT', `no whole answer within ${timeoutMs} ms`);
      throw error;
    } finally {
      clearTimeout(timer);
    }
    const [{ series, error } = { error: 'no result' }] = answer.results;
    if (error === undefined) return series?.[0] ?? { values: [] };
    throw readFailure(label, 'QUERY_FAILED', safeMessages.test(error) ? error : undefined);
  };
}

export function influxFailure(label: string, error: unknown): RedError {
  const { code, res } = error as { code?: string; res?: { statusCode: number } };
  return readFailure(label, res ? `HTTP_${res.statusCode}` : (code ?? 'NO_ANSWER'));
}

export function quoteName(name: string): string {
  return `"${name.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
