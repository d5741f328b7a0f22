import { defaultDomain } from '@red/core';
import type { RunInfo } from '@red/registry';

/** The business domain of a load. */
export function domainOfRun({ parameters }: RunInfo): string {
  return String(parameters.businessDomain ?? defaultDomain);
}
