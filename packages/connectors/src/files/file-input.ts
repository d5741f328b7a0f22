import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { RedError } from '@red/core';
import { sourceError } from './source-error.js';

/** A path, a `file:` URL, the content itself, or a Node or web stream of it. */
export type FileInput = string | URL | Uint8Array | AsyncIterable<Uint8Array | string>;

export interface InputFile {
  readonly name: string | undefined;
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
    // A path can name a pipe, such as /dev/stdin.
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
    // Whatever else it is, the advice is the same.
  }
  throw new RedError(
    'INVALID_OPTIONS',
    'A file source takes a path, a file: URL, a Buffer or a stream. For text, pass Buffer.from(text).',
  );
}

/** Undefined for what is not a regular file. A missing one is reported when it is opened. */
function fileSize(path: string): number | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : undefined;
  } catch {
    return 0;
  }
}

function fromStream(stream: Readable, name: string | undefined): InputFile {
  // An error before the first read must not end the process. Reading reports it.
  stream.on('error', () => {});
  let used = false;
  return {
    name,
    repeatable: false,
    size: () => undefined,
    open: () => {
      if (used || stream.readableEnded) {
        const advice = 'Pass a new stream, a path or a Buffer';
        throw sourceError('SOURCE_FAILED', { fileName: name }, 'the stream was read already', advice);
      }
      used = true;
      return stream;
    },
  };
}
