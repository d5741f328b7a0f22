import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise } from '@red/core/internal';

export interface Place {
  readonly fileName: string | undefined;
  readonly line?: number | undefined;
  /** The number of the field, from 1. */
  readonly column?: number;
  /** The file is not there. */
  readonly missing?: true;
}

/** An error that says where in a file the problem is, and what to do about it. */
export function sourceError(
  code: ErrorCode,
  place: Place,
  problem: string,
  advice: string | Advice,
  cause?: unknown,
): RedError {
  const where = [
    place.fileName ?? 'The source',
    place.line && `line ${place.line}`,
    place.column && `column ${place.column}`,
  ];
  return new RedError(
    code,
    advise`${where.filter(Boolean).join(', ')}: ${problem}. Nothing was loaded. ${advice}.`,
    {
      details: { ...place },
      cause,
    },
  );
}
