import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { RedError } from '@red/core';
import { checkInput } from '@red/core/internal';
import type { z } from 'zod';
import { fileError } from './file-error.js';

/** A path, a `file:` URL, the content itself, or a Node or web stream of it. */
export type FileInput = string | URL | Uint8Array | AsyncIterable<Uint8Array | string>;

/** A `FileInput` of any kind, behind one interface. */
export interface InputFile {
  readonly fileName: string | undefined;
  /** Whether `open` can be called more than once. */
  readonly repeatable: boolean;
  readonly diskPath?: string;
  size(): number | undefined;
  open(): Readable;
}

export const chunkBytes = 512 * 1024;

/** What each reader starts with: its checked options and its file, as one object. */
export function fileWithOptions<Options extends { readonly fileName?: string | undefined }>(
  reader: string,
  input: FileInput,
  schema: z.ZodType<Options>,
  options: unknown,
): Options & InputFile {
  const given = checkInput(schema, options, `The options of ${reader}()`);
  return { ...given, ...inputFile(input, given.fileName) };
}

export function inputFile(input: FileInput, fileName: string | undefined): InputFile {
  if (input instanceof Uint8Array)
    return { fileName, repeatable: true, size: () => input.length, open: () => Readable.from([input]) };
  if (typeof input === 'object' && input !== null && Symbol.asyncIterator in input)
    return fromStream(input instanceof Readable ? input : Readable.from(input), fileName);
  const path = pathOf(input);
  return {
    fileName: fileName ?? basename(path),
    diskPath: path,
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

function fromStream(stream: Readable, fileName: string | undefined): InputFile {
  // Without a listener, an error before the first read would end the process. The read reports it.
  stream.on('error', () => {});
  let used = false;
  return {
    fileName,
    repeatable: false,
    size: () => undefined,
    open: () => {
      if (used || stream.readableEnded) {
        const advice = 'Pass a new stream, a path or a Buffer';
        throw fileError('SOURCE_FAILED', { fileName }, 'the stream was read already', advice);
      }
      used = true;
      return stream;
    },
  };
}
