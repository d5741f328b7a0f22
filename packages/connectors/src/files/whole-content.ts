import { fileError } from './file-error.js';
import type { InputFile } from './file-input.js';
import { type ContentOptions, chunksOf, openContent } from './open-content.js';

const maxBytes = 2 ** 30;

/** Reads a file into memory. Parquet and xlsx have their table of contents at the end, so they cannot be streamed. */
export async function wholeContent(
  file: InputFile,
  options: ContentOptions,
  signal?: AbortSignal,
): Promise<{ bytes: Buffer; checksum: string }> {
  const content = openContent(file, options, signal);
  const parts: Buffer[] = [];
  let size = 0;
  for await (const { bytes } of chunksOf(content)) {
    parts.push(bytes);
    size += bytes.length;
    if (size > maxBytes) {
      const problem = 'it has to be held in memory, and is over 1 GiB';
      const advice = 'Export it as CSV, or pass the path of a Parquet file that is not gzipped';
      throw fileError('LIMIT_EXCEEDED', { fileName: file.name }, problem, advice);
    }
  }
  return { bytes: Buffer.concat(parts), checksum: content.checksum() };
}

export async function checksumOf(file: InputFile, options: ContentOptions): Promise<string> {
  const content = openContent(file, options);
  for await (const _ of chunksOf(content));
  return content.checksum();
}
