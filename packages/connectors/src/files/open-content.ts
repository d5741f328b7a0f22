import { createHash } from 'node:crypto';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { RedError } from '@red/core';
import { advise, remedy, throwIfCancelled, unlessCancelled } from '@red/core/internal';
import { chunkBytes, type InputFile } from './file-input.js';
import { sourceError } from './source-error.js';

export interface ContentOptions {
  readonly gzip?: boolean | undefined;
  readonly maxDecompressedBytes: number;
  /** Unset for UTF-8, which is passed on as it is. */
  readonly encoding?: string | undefined;
}

export interface Window {
  readonly bytes: Buffer;
  /** Whether the content ends with these bytes. */
  readonly last: boolean;
}

/** One reading of a file's text, as UTF-8 that is yet to be checked. */
export interface Content {
  /** A new buffer with `rest` and what follows it. It at least doubles, so that rescans stay linear. */
  extend(rest: Buffer): Promise<Window>;
  checksum(): string;
  /** Whether the text that has been read ends with a line end. Nothing if there is none. */
  hasFinalLineEnd(): boolean | undefined;
  close(): Promise<void>;
}

type Chunks = AsyncIterable<Uint8Array>;

export function isGzip(file: InputFile, { gzip }: ContentOptions): boolean {
  return gzip ?? /\.gz$/i.test(file.name ?? '');
}

export function openContent(file: InputFile, options: ContentOptions, signal?: AbortSignal): Content {
  throwIfCancelled(signal);
  const stream = file.open();
  const hash = createHash('sha256');

  async function* hashed(): Chunks {
    for await (const chunk of stream) {
      const bytes: Uint8Array = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
      for (let start = 0; start < bytes.length; start += chunkBytes) {
        const part = bytes.subarray(start, start + chunkBytes);
        hash.update(part);
        yield part;
      }
    }
  }

  const plain = isGzip(file, options) ? gunzipped(hashed(), options.maxDecompressedBytes, file) : hashed();
  const chunks = (options.encoding ? decoded(plain, options.encoding) : plain)[Symbol.asyncIterator]();

  let lastByte: number | undefined;
  async function extend(rest: Buffer): Promise<Window> {
    const parts: Uint8Array[] = [rest];
    for (let added = 0; added < Math.max(chunkBytes / 2, rest.length); ) {
      const { done, value } = await chunks.next();
      if (done) return { bytes: Buffer.concat(parts), last: true };
      parts.push(value);
      lastByte = value.at(-1) ?? lastByte;
      added += value.length;
    }
    return { bytes: Buffer.concat(parts), last: false };
  }

  return {
    extend: (rest) =>
      unlessCancelled(
        extend(rest).catch((error: unknown) => {
          throw readFailure(error, file, options);
        }),
        signal,
      ),
    checksum: () => hash.copy().digest('hex'),
    hasFinalLineEnd: () => (lastByte === undefined ? undefined : lastByte === 0x0a || lastByte === 0x0d),
    close: async () => {
      stream.on('error', () => {}).destroy();
      // A caller's stream may be stalled for good, so only a regular file is waited for.
      if (file.repeatable && !stream.closed) await new Promise((resolve) => stream.once('close', resolve));
    },
  };
}

async function* gunzipped(chunks: Chunks, most: number, file: InputFile): Chunks {
  let total = 0;
  // A failure of either stage comes out of the loop.
  for await (const chunk of pipeline(chunks, createGunzip({ chunkSize: chunkBytes }), () => {})) {
    total += chunk.length;
    if (total > most) {
      const problem = `it unpacks to more than ${most} bytes`;
      throw sourceError(
        'LIMIT_EXCEEDED',
        { fileName: file.name },
        problem,
        advise`Raise ${remedy.option('maxDecompressedBytes')}`,
      );
    }
    yield chunk;
  }
}

async function* decoded(chunks: Chunks, encoding: string): Chunks {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}

function readFailure(error: unknown, file: InputFile, { encoding }: ContentOptions): RedError {
  if (error instanceof RedError) return error;
  const place = { fileName: file.name };
  const { code, message, syscall } = Object(error) as NodeJS.ErrnoException;
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
    return sourceError(
      'INVALID_ENCODING',
      place,
      `it is not valid ${encoding}`,
      advise`Check ${remedy.option('encoding')}`,
    );
  }
  if (String(code).startsWith('Z_')) {
    const advice = advise`Fetch it again, or set ${remedy.option('gzip', false)} if it is not compressed`;
    return sourceError(
      'SOURCE_FAILED',
      place,
      `it is damaged, or not a complete gzip file (${message})`,
      advice,
      error,
    );
  }
  // Only the system's messages are known to quote no data.
  const problem = syscall ? `it cannot be read (${message})` : 'its stream failed';
  const where = code === 'ENOENT' ? ({ ...place, missing: true } as const) : place;
  return sourceError('SOURCE_FAILED', where, problem, 'Check the source and try again', error);
}
