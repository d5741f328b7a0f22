import type { InputFile } from './file-input.js';
import { type ContentOptions, openContent } from './open-content.js';
import { sourceError } from './source-error.js';

const maxBytes = 2 ** 30;

/** For formats whose directory is at the end, so that they cannot be read as they arrive. */
export async function wholeContent(
  file: InputFile,
  options: ContentOptions,
  signal?: AbortSignal,
): Promise<{ bytes: Buffer; checksum: string }> {
  const parts: Buffer[] = [];
  let size = 0;
  const checksum = await readContent(file, options, signal, (bytes) => {
    parts.push(bytes);
    size += bytes.length;
    if (size > maxBytes) {
      const problem = 'it has to be held in memory, and is over 1 GiB';
      const advice = 'Export it as CSV, or pass the path of a Parquet file that is not gzipped';
      throw sourceError('LIMIT_EXCEEDED', { fileName: file.name }, problem, advice);
    }
  });
  return { bytes: Buffer.concat(parts), checksum };
}

/** Reads to the end, and gives the checksum. */
export async function readContent(
  file: InputFile,
  options: ContentOptions,
  signal?: AbortSignal,
  visit?: (bytes: Buffer) => void,
): Promise<string> {
  const content = openContent(file, options, signal);
  try {
    for (;;) {
      const { bytes, last } = await content.extend(Buffer.alloc(0));
      visit?.(bytes);
      if (last) return content.checksum();
    }
  } finally {
    await content.close();
  }
}
