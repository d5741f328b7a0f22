import type { EventEmitter } from 'node:events';
import type { Duplex, Readable } from 'node:stream';
import { type Fragment, RedError } from '@red/core';
import {
  isTransient,
  openPool,
  type TextRow,
  textQuery,
  throwIfCancelled,
  unlessCancelled,
  withLiterals,
} from '@red/core/internal';
import { blocked } from '../model/mirror-errors.js';

/** One connection to the source. Every error is RED's own, and quotes neither a row nor a password. */
export interface SourceConnection {
  query(statement: Fragment): Promise<TextRow[]>;
  /** Several statements, or a command of the replication protocol. Gives the rows of a single one. */
  run(statements: Fragment): Promise<TextRow[]>;
  /** Each chunk has whole rows, in the text format of COPY. */
  copyOut(select: Fragment): Promise<Readable>;
  /** For START_REPLICATION. Each chunk is one message. */
  copyBoth(command: Fragment): Promise<Duplex>;
  close(): Promise<void>;
}

/** Values print the same whatever the server's settings, no timeout ends long work, and the server notices a dead peer. */
const settings = `
  select pg_catalog.set_config(name, value, false)
  from (values ('search_path', 'pg_catalog'), ('timezone', 'UTC'), ('datestyle', 'ISO, YMD'), ('intervalstyle', 'postgres'),
               ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('standard_conforming_strings', 'on'),
               ('row_security', 'off'), ('jit', 'off'), ('default_transaction_isolation', 'read committed'),
               ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
               ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'), ('wal_sender_timeout', '60s'),
               ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'))
       as setting (name, value)
  where pg_catalog.current_setting(name, true) is not null`;

/** The messages of these classes are only about names, settings and privileges. */
const safeToQuote = /^(?:0A|25|28|3D|3F|42|53|55|57|58)/;
/** The slot is still held by a connection that has just ended, or it or the publication is gone. */
const passing = /^(?:55006|42704|58P01)$/;

export function sourceError(error: unknown): RedError {
  if (error instanceof RedError) return error;
  const { code = 'unknown', message = '' } = error as { code?: string; message?: string };
  const sourceCode = code === 'ERR_STREAM_PREMATURE_CLOSE' ? 'CONNECTION_CLOSED' : code;
  const reason = safeToQuote.test(sourceCode) ? `${sourceCode} (${message})` : sourceCode;
  const transient = passing.test(sourceCode) || isTransient({ code: sourceCode });
  if (sourceCode === '22021' || sourceCode === '22P05')
    return blocked(
      'The source has text that is not valid in its encoding. Correct it there. If the mirror still stops, remove it and start it again',
    );
  return new RedError(
    'SOURCE_FAILED',
    `The source database failed with the code ${reason}. Nothing is lost. Check the server, the URL and the login.`,
    { details: { sourceCode, transient } },
  );
}

export function sourceCodeOf(error: unknown): unknown {
  return error instanceof RedError ? error.details.sourceCode : undefined;
}

/** A wait for a lock has run out, or the application has just dropped or renamed a table or a schema. */
export function isBusyOrGone(error: unknown): boolean {
  return ['55P03', '42P01', '3F000'].includes(String(sourceCodeOf(error)));
}

/** A stream can fail before its reader listens, or after that has given up. That must not end the process. */
function withListener<Stream extends EventEmitter>(stream: Stream): Stream {
  return stream.on('error', () => {});
}

export async function connectToSource(
  url: string,
  kind: 'queries' | 'replication',
  signal: AbortSignal | undefined,
): Promise<SourceConnection> {
  async function guarded<T>(work: () => PromiseLike<T>): Promise<T> {
    try {
      return await unlessCancelled(Promise.resolve(work()), signal);
    } catch (error) {
      throwIfCancelled(signal);
      throw sourceError(error);
    }
  }
  const connection = {
    application_name: 'red mirror',
    ...(kind === 'replication' && { replication: 'database' }),
  };
  const pool = await guarded(() => openPool(url, { max: 1, prepare: false, max_lifetime: null, connection }));
  const close = (): Promise<void> => pool.end({ timeout: 0 });
  try {
    const reserved = await guarded(() => pool.reserve());
    const unprepared = (statements: Fragment) => reserved.unsafe<TextRow[]>(withLiterals(statements));
    await guarded(() => reserved.unsafe(settings));
    return {
      query: (statement) => guarded(() => textQuery(reserved, statement).signal(signal)),
      run: (statements) =>
        guarded(() =>
          unprepared(statements)
            .parsers(() => null)
            .signal(signal),
        ),
      copyOut: (select) =>
        guarded(() =>
          reserved
            .unsafe(`copy (${withLiterals(select)}) to stdout`)
            .readable()
            .then(withListener),
        ),
      copyBoth: (command) =>
        guarded(() => unprepared(command).writable().then(withListener)) as Promise<Duplex>,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
