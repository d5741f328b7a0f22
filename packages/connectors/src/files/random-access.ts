import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { type FileRange, throwIfCancelled } from '@red/core/internal';
import { chunkBytes } from './file-input.js';
import { KeptBytes } from './kept-bytes.js';
import { type ContentFile, chunksOf, isGzip, openContent, readFailure } from './open-content.js';

/** Bytes that can be read at any position. A range that passes their end gives fewer. */
export interface RandomAccess {
  readonly size: number;
  read(range: FileRange): Buffer | Promise<Buffer>;
}

export interface RandomAccessFile extends RandomAccess {
  /** The SHA-256 of the file as it was given. */
  checksum(): Promise<string>;
  close(): Promise<void>;
}

/** A file on disk is read in place. Any other is copied first, and unpacked if it is gzipped. */
export async function openRandomAccess(file: ContentFile, signal?: AbortSignal): Promise<RandomAccessFile> {
  throwIfCancelled(signal);
  if (file.diskPath === undefined || !file.repeatable || isGzip(file)) return copied(file, signal);
  const fail = (error: unknown): Promise<never> => Promise.reject(readFailure(error, file));
  const handle = await open(file.diskPath).catch(fail);
  const access: RandomAccessFile = {
    size: (await handle.stat()).size,
    async read({ position, size }) {
      throwIfCancelled(signal);
      const { buffer, bytesRead } = await handle
        .read(Buffer.allocUnsafe(size), 0, size, position)
        .catch(fail);
      return buffer.subarray(0, bytesRead);
    },
    async checksum() {
      const hash = createHash('sha256');
      for await (const bytes of chunksIn(access, { position: 0, size: access.size })) hash.update(bytes);
      return hash.digest('hex');
    },
    close: () => handle.close(),
  };
  return access;
}

async function copied(file: ContentFile, signal: AbortSignal | undefined): Promise<RandomAccessFile> {
  const content = openContent({ ...file, encoding: undefined }, signal);
  const kept = new KeptBytes();
  try {
    for await (const { bytes } of chunksOf(content)) kept.append(bytes);
  } catch (error) {
    kept.close();
    throw error;
  }
  return {
    size: kept.size,
    read: (range) => kept.read(range),
    checksum: async () => content.checksum(),
    close: async () => kept.close(),
  };
}

export async function* chunksIn(access: RandomAccess, { position, size }: FileRange): AsyncGenerator<Buffer> {
  for (let done = 0; done < size; done += chunkBytes)
    yield access.read({ position: position + done, size: Math.min(chunkBytes, size - done) });
}
