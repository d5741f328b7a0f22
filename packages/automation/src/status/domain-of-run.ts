import type { RunInfo } from '@red/registry';

/** The business domain of a load. The run log has it only for files, as part of what they were loaded into. */
export function domainOfRun({ file }: RunInfo): string | undefined {
  return file?.target.startsWith('[') ? JSON.parse(file.target)[1] : undefined;
}
