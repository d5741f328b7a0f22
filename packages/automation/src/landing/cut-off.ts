import { closeSync, openSync, readSync } from 'node:fs';
import { formatOf } from '@red/connectors/internal';

const smallFile = 64 * 1024;
/** Write buffers are a multiple of this size, so the file of a stalled writer usually is too. */
const writeBufferUnit = 512;

/** A gzipped file fails to load if it is cut off. */
const hasLines = (path: string): boolean => !/\.gz$/i.test(path) && formatOf(path)?.hasLines === true;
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

/**
 * Whether a file seems to end in the middle of a line. A missing final line end is not enough for a small file, because
 * people often save one that way: its last line must also look incomplete.
 */
export function looksCutOff(path: string, size: number): boolean {
  if (size === 0 || !hasLines(path) || hasFinalLineEnd(path, size)) return false;
  if (size > smallFile || size % writeBufferUnit === 0) return true;
  const lines = bytesAt(path, 0, size).split(/[\r\n]+/);
  const [first = '', last = ''] = [lines[0], lines.at(-1)];
  if (formatOf(path)?.name === 'jsonl') return !last.endsWith('}');
  const separators = [',', ';', '\t', '|'];
  // The lines of fixed-width text often have one length.
  const { length } = lines.at(-2) ?? '';
  if (
    lines.length > 3 &&
    last.length < length &&
    lines.slice(0, -1).every((line) => line.length === length && line.includes('  '))
  )
    return true;
  return lines.length === 1 || separators.some((each) => last.split(each).length < first.split(each).length);
}

/** Whether the first `size` bytes of the file end in the middle of a line that now goes on. */
export function splitsLine(path: string, size: number): boolean {
  if (size === 0 || !hasLines(path)) return false;
  const around = bytesAt(path, size - 1, 2);
  return around.length === 2 && !lineEnd.test(around);
}
