import type { ErrorCode } from '@red/core';
import type { Advice } from '@red/core/internal';

/** What is wrong with a document. The reader of the file adds its name and the line. */
export class XmlProblem extends Error {
  constructor(
    problem: string,
    readonly advice: string | Advice = 'Fetch or export it again',
    readonly code: ErrorCode = 'INVALID_XML',
  ) {
    super(problem);
  }
}

export const malformed = (reason: string): XmlProblem =>
  new XmlProblem(`it is not well-formed XML (${reason})`);
