import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise, remedy } from '@red/core/internal';
import type { FileOptions } from './file-options.js';

/** Where a problem is. It becomes the error's `details`. */
export interface FileLocation {
  readonly fileName: string | undefined;
  readonly line?: number | undefined;
  /** The number of the field, from 1. */
  readonly column?: number;
  /** The file does not exist. */
  readonly missing?: true;
}

/** An error that says where in a file the problem is, and what to do about it. */
export function fileError(
  code: ErrorCode,
  location: FileLocation,
  problem: string,
  advice: string | Advice,
  cause?: unknown,
): RedError {
  const { fileName = 'The source', line, column } = location;
  const where = [fileName, line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(', ');
  const message = advise`${where}: ${problem}. Nothing was loaded. ${advice}.`;
  return new RedError(code, message, { details: { ...location }, cause });
}

export function unpacksTooLarge({ fileName, maxDecompressedBytes }: FileOptions): RedError {
  const advice = advise`Raise ${remedy.option('maxDecompressedBytes')}`;
  const problem = `it unpacks to more than ${maxDecompressedBytes} bytes`;
  return fileError('LIMIT_EXCEEDED', { fileName }, problem, advice);
}

/** A checksum or a count shows that a Parquet or xlsx file is damaged. */
export class DamagedData extends Error {}
