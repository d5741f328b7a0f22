import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { RedError } from '@red/core';
import { fileError } from './file-error.js';

/** A path, a `file:` URL, the content itself, or a Node or web stream of it. */
export type FileInput = string | URL | Uint8Array | AsyncIterable<Uint8Array | string>;

/** A `FileInput` of any kind, behind one interface. */
export interface InputFile {
  readonly name: string | undefined;
  /** Whether `open` can be called more than once. */
  readonly repeatable: boolean;
  readonly path?: string;
  size(): number | undefined;
  open(): Readable;
}

export const chunkBytes = 512 * 1024;

export function inputFile(input: FileInput, name: string | undefined): InputFile {
  if (input instanceof Uint8Array) {
    return { name, repeatable: true, size: () => input.length, open: () => Readable.from([input]) };
  }
  if (typeof input === 'object' && input !== null && Symbol.asyncIterator in input) {
    return fromStream(input instanceof Readable ? input : Readable.from(input), name);
  }
  const path = pathOf(input);
  return {
    name: name ?? basename(path),
    path,
    // A path can name a pipe, such as /dev/stdin, which can be read only once.
    repeatable: fileSize(path) !== undefined,
    size: () => fileSize(path),
    open: () => createReadStream(path, { highWaterMark: chunkBytes }),
  };
}

function pathOf(input: string | URL): string {
  try {
    if (input instanceof URL || input.startsWith('file://')) return fileURLToPath(input);
    if (/^[^\0\n]+$/.test(input)) return input;
  } catch {
    // A wrong URL or a wrong type gets the same error as a wrong path.
  }
  throw new RedError(
    'INVALID_OPTIONS',
    'A file source takes a path, a file: URL, a Buffer or a stream. For text, pass Buffer.from(text).',
  );
}

/** Undefined for a pipe or a device. A missing file has the size 0, and fails when it is opened. */
function fileSize(path: string): number | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : undefined;
  } catch {
    return 0;
  }
}

function fromStream(stream: Readable, name: string | undefined): InputFile {
  // Without a listener, an error before the first read would end the process. The read reports it.
  stream.on('error', () => {});
  let used = false;
  return {
    name,
    repeatable: false,
    size: () => undefined,
    open: () => {
      if (used || stream.readableEnded) {
        const advice = 'Pass a new stream, a path or a Buffer';
        throw fileError('SOURCE_FAILED', { fileName: name }, 'the stream was read already', advice);
      }
      used = true;
      return stream;
    },
  };
}
