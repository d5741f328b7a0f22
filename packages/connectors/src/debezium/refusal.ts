import type { ErrorCode } from '@red/core';

/** A fault of the settings, which every event may meet. It stops the load, so that no event is acknowledged. */
export class Refusal extends Error {
  constructor(
    readonly code: ErrorCode,
    problem: string,
    readonly advice: string,
  ) {
    super(problem);
  }
}
