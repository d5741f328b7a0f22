import { limits } from '@red/core/internal';
import type { Row } from '../values/row-maker.js';
import { remoteError } from './remote-error.js';

export { bytesAsText } from '../values/bytes-text.js';
export { type Row, rowMaker } from '../values/row-maker.js';

export function checkHeader(subject: string, header: readonly string[]): void {
  if (header.length > limits.columns)
    throw remoteError(
      'LIMIT_EXCEEDED',
      subject,
      `it has over ${limits.columns} columns`,
      'Read fewer of them',
    );
  const repeated = header.find((name, index) => header.indexOf(name) < index);
  if (repeated !== undefined)
    throw remoteError(
      'DUPLICATE_COLUMN',
      subject,
      `two columns are named "${repeated}"`,
      'Rename or leave out one',
    );
}

/** The value under a name, or else at the end of a dotted path. Through an array it gives each item's value. */
export function valueAtPath(holder: unknown, path: string): unknown {
  if (typeof holder !== 'object' || holder === null) return undefined;
  if (Object.hasOwn(holder, path)) return (holder as Row)[path];
  const dot = path.indexOf('.');
  const first = path.slice(0, dot);
  if (dot >= 0 && Object.hasOwn(holder, first))
    return valueAtPath((holder as Row)[first], path.slice(dot + 1));
  return Array.isArray(holder) ? holder.map((item) => valueAtPath(item, path) ?? null) : undefined;
}
