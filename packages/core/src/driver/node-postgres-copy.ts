import { finished } from 'node:stream/promises';
import type { Client } from 'pg';
import type * as CopyStreams from 'pg-copy-streams';
import { type Copying, partBytes } from './driver.js';

type Library = Pick<typeof CopyStreams, 'from' | 'to'>;

let library: Promise<Library | undefined> | undefined;

/** Undefined if the application has not installed it. */
export function loadCopyStreams(): Promise<Library | undefined> {
  library ??= import('pg-copy-streams').then((module) => module.default ?? module).catch(() => undefined);
  return library;
}

export function nodePostgresCopying(client: Client, { from, to }: Library): Copying {
  return {
    async in(target, format, chunks, before = '') {
      const stream = client.query(from(`${before}copy ${target} from stdin (format ${format})`));
      const done = finished(stream);
      // After an error the stream must have nothing left to send, so it gets one chunk and ends only afterwards.
      await Promise.race([done, new Promise((written) => stream.write(Buffer.concat(chunks), written))]);
      stream.end();
      await done;
    },

    async out(query, format, take) {
      const stream = client.query(to(`copy (${query}) to stdout (format ${format})`));
      let pieces: Buffer[] = [];
      let bytes = 0;
      let failure: { error: unknown } | undefined;
      stream.on('data', (piece: Buffer) => {
        // A stream that is destroyed would leave the connection in the middle of the COPY, so the rest is skipped.
        if (failure) return;
        pieces.push(piece);
        bytes += piece.length;
        // A piece can end inside a line.
        const lineEnd = format === 'text' && bytes >= partBytes ? piece.lastIndexOf(0x0a) : -1;
        if (lineEnd < 0) return;
        const rest = piece.subarray(lineEnd + 1);
        try {
          take(Buffer.concat(pieces, bytes - rest.length));
        } catch (error) {
          failure = { error };
        }
        [pieces, bytes] = [[rest], rest.length];
      });
      // Under `query_timeout`, node-postgres has added a callback that stops its timer.
      await finished(stream).finally(() => Reflect.get(stream, 'callback')?.());
      if (failure) throw failure.error;
      if (bytes > 0) take(Buffer.concat(pieces, bytes));
    },
  };
}
