import { closeSync, openSync, readSync } from 'node:fs';

const smallFile = 64 * 1024;
/** A writer's buffer is a multiple of this, and so is what it has handed over when it stalls. */
const block = 512;

/** A file of another format does not load at all when it is cut off. */
const hasLines = /\.(?:[ctp]sv|tab|txt|jsonl|ndjson)$/i;
/** In UTF-16 a line ends with a zero byte. */
const lineEnd = /[\n\r\0]/;

function bytesAt(path: string, position: number, length: number): string {
  const bytes = Buffer.alloc(length);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    return bytes.toString('latin1', 0, readSync(descriptor, bytes, 0, length, position));
  } catch {
    // The load reports why it cannot be read.
    return '\n';
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function hasFinalLineEnd(path: string, size: number): boolean {
  return size > 0 && lineEnd.test(bytesAt(path, size - 1, 1));
}

/** A stalled writer mostly leaves half a line. People, though, often save a small file without its last line end. */
export function looksCutOff(path: string, size: number): boolean {
  if (size === 0 || !hasLines.test(path) || hasFinalLineEnd(path, size)) return false;
  if (size > smallFile || size % block === 0) return true;
  const lines = bytesAt(path, 0, size).split(/[\r\n]+/);
  const [first = '', last = ''] = [lines[0], lines.at(-1)];
  if (/\.(?:jsonl|ndjson)$/i.test(path)) return !last.endsWith('}');
  const separators = [',', ';', '\t', '|'];
  return lines.length === 1 || separators.some((each) => last.split(each).length < first.split(each).length);
}

/** Whether the file's first `size` bytes end in the middle of what is now a line. */
export function splitsLine(path: string, size: number): boolean {
  if (size === 0 || !hasLines.test(path)) return false;
  const around = bytesAt(path, size - 1, 2);
  return around.length === 2 && !lineEnd.test(around);
}
