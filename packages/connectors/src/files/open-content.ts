import { createHash } from 'node:crypto';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { RedError } from '@red/core';
import { advise, type Extract, remedy, throwIfCancelled, unlessCancelled } from '@red/core/internal';
import { fileError, unpacksTooLarge } from './file-error.js';
import { chunkBytes, type InputFile } from './file-input.js';

/** A file with the options that say how to get at its content. */
export interface ContentFile extends InputFile {
  readonly gzip?: boolean | undefined;
  readonly maxDecompressedBytes: number;
  /** UTF-8 unless set. That is passed on as it is. */
  readonly encoding?: string | undefined;
  /** For a format that names its encoding in its first bytes. It counts if `encoding` is unset. */
  readonly declaredEncoding?: (head: Buffer) => string | undefined;
}

export interface Chunk {
  readonly bytes: Buffer;
  /** Whether the file ends with these bytes. */
  readonly last: boolean;
}

/** An open file. Its bytes are unpacked and converted to UTF-8, but not yet checked to be valid. */
export interface Content extends Pick<Extract, 'totalBytes' | 'checksum' | 'hasFinalLineEnd' | 'close'> {
  /**
   * The next chunk, which begins with `rest`. It is at least twice as long as `rest`, so that a very long record is
   * scanned only a few times.
   */
  readMore(rest?: Buffer): Promise<Chunk>;
}

type ByteStream = AsyncIterable<Uint8Array>;

export function isGzip({ gzip, fileName = '' }: ContentFile): boolean {
  return gzip ?? /\.gz$/i.test(fileName);
}

export function openContent(file: ContentFile, signal?: AbortSignal): Content {
  throwIfCancelled(signal);
  const stream = file.open();
  const hash = createHash('sha256');

  async function* hashed(): ByteStream {
    for await (const chunk of stream) {
      const bytes: Uint8Array = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
      for (let start = 0; start < bytes.length; start += chunkBytes) {
        const part = bytes.subarray(start, start + chunkBytes);
        hash.update(part);
        yield part;
      }
    }
  }

  const plain = isGzip(file) ? gunzipped(hashed(), file) : hashed();
  const chunks = inUtf8(plain, file)[Symbol.asyncIterator]();

  const fail = (error: unknown): Promise<never> => Promise.reject(readFailure(error, file));
  let lastByte: number | undefined;
  async function readMore(rest: Buffer): Promise<Chunk> {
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
    readMore: (rest = Buffer.alloc(0)) => unlessCancelled(readMore(rest).catch(fail), signal),
    totalBytes: isGzip(file) ? undefined : file.size(),
    checksum: () => hash.copy().digest('hex'),
    hasFinalLineEnd: () => (lastByte === undefined ? undefined : lastByte === 0x0a || lastByte === 0x0d),
    close: async () => {
      stream.on('error', () => {}).destroy();
      // A caller's stream may never close, so wait only for a regular file.
      if (file.repeatable && !stream.closed) await new Promise((resolve) => stream.once('close', resolve));
    },
  };
}

/** All chunks of the content, which is closed afterwards. */
export async function* chunksOf(content: Content): AsyncGenerator<Chunk> {
  try {
    for (let chunk: Chunk | undefined; !chunk?.last; ) {
      chunk = await content.readMore();
      yield chunk;
    }
  } finally {
    await content.close();
  }
}

const maxWholeBytes = 2 ** 30;

/** Reads a file into memory. Parquet and xlsx have their table of contents at the end, so they cannot be streamed. */
export async function wholeContent(
  file: ContentFile,
  signal?: AbortSignal,
): Promise<{ bytes: Buffer; checksum: string }> {
  const content = openContent(file, signal);
  const parts: Buffer[] = [];
  let size = 0;
  for await (const { bytes } of chunksOf(content)) {
    parts.push(bytes);
    size += bytes.length;
    if (size > maxWholeBytes) {
      const problem = 'it has to be held in memory, and is over 1 GiB';
      const advice = 'Export it as CSV, or pass the path of a Parquet file that is not gzipped';
      throw fileError('LIMIT_EXCEEDED', { fileName: file.fileName }, problem, advice);
    }
  }
  return { bytes: Buffer.concat(parts), checksum: content.checksum() };
}

export async function checksumOf(file: ContentFile): Promise<string> {
  const content = openContent(file);
  for await (const _ of chunksOf(content));
  return content.checksum();
}

async function* gunzipped(chunks: ByteStream, file: ContentFile): ByteStream {
  let total = 0;
  // The callback can ignore errors, because the loop throws them.
  for await (const chunk of pipeline(chunks, createGunzip({ chunkSize: chunkBytes }), () => {})) {
    total += chunk.length;
    if (total > file.maxDecompressedBytes) throw unpacksTooLarge(file);
    yield chunk;
  }
}

const headBytes = 256;

async function* inUtf8(chunks: ByteStream, file: ContentFile): ByteStream {
  const { encoding, declaredEncoding } = file;
  if (encoding || !declaredEncoding) return yield* decoded(chunks, encoding, file);
  const iterator = chunks[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < headBytes) {
    const { done, value } = await iterator.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  async function* all(): ByteStream {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  yield* decoded(all(), declaredEncoding(head.subarray(0, headBytes)), file);
}

async function* decoded(
  chunks: ByteStream,
  encoding: string | undefined,
  { fileName }: ContentFile,
): ByteStream {
  if (!encoding || encoding === 'utf-8') return yield* chunks;
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  } catch (error) {
    const { code } = Object(error) as NodeJS.ErrnoException;
    if (!String(code).startsWith('ERR_ENCODING_')) throw error;
    const problem =
      code === 'ERR_ENCODING_NOT_SUPPORTED'
        ? `it declares the unknown encoding ${encoding}`
        : `it is not valid ${encoding}`;
    throw fileError('INVALID_ENCODING', { fileName }, problem, advise`Check ${remedy.option('encoding')}`);
  }
}

export function readFailure(error: unknown, { fileName }: ContentFile): RedError {
  if (error instanceof RedError) return error;
  const location = { fileName };
  const { code, message, syscall } = Object(error) as NodeJS.ErrnoException;
  if (String(code).startsWith('Z_')) {
    const advice = advise`Fetch it again, or set ${remedy.option('gzip', false)} if it is not compressed`;
    const problem = `it is damaged, or not a complete gzip file (${message})`;
    return fileError('SOURCE_FAILED', location, problem, advice, error);
  }
  // The message of a caller's stream could quote data, so only those of the operating system are shown.
  const problem = syscall ? `it cannot be read (${message})` : 'its stream failed';
  const where = code === 'ENOENT' ? ({ ...location, missing: true } as const) : location;
  return fileError('SOURCE_FAILED', where, problem, 'Check the source and try again', error);
}
