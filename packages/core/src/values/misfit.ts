/** Why a value was not accepted. The reason never quotes the value, so that it can be logged. */
export interface Misfit {
  readonly code: string;
  readonly reason: string;
}

export function invalid(reason: string): Misfit {
  return { code: 'INVALID_VALUE', reason };
}

export function ambiguous(reason: string): Misfit {
  return { code: 'AMBIGUOUS_VALUE', reason };
}
