import { defaultDomain } from '@red/core/internal';
import type { RunFile, RunInfo, RunRequest } from '@red/registry';
import { BusinessTime } from '../../model/timeline/business-time.js';
import { runKinds } from '../../reversal/reverse.js';
import type { LoadPlan } from './load-plan.js';

// How the registry knows a load.

export function businessDateOf({ table, date }: LoadPlan): string {
  return new BusinessTime(table).show(date);
}

/** The part that is read of a file, such as a sheet, belongs to its identity. */
export function fileOf({ source, table, domain }: LoadPlan, withPart: boolean = true): RunFile | undefined {
  if (!source.fileName) return undefined;
  const part = withPart && source.filePart !== undefined ? [source.filePart] : [];
  return { name: source.fileName, target: JSON.stringify([table.name, domain, ...part]) };
}

/** Nothing where the run names none, or another loader or an erasure wrote its target. */
export function filePartOfRun(run: RunInfo): string | undefined {
  const start = `${JSON.stringify([run.table, domainOfRun(run)]).slice(0, -1)},`;
  return run.file?.target.startsWith(start) ? JSON.parse(run.file.target)[2] : undefined;
}

/** Such a delivery gets a later date each time that it is tried, and is known again by its name and content. */
export function isUndatedDeltaFile({ mode, dateWasGiven, source }: LoadPlan): boolean {
  return mode === 'delta' && !dateWasGiven && Boolean(source.fileName);
}

export function domainOfRun({ parameters }: RunInfo): string {
  return String(parameters.businessDomain ?? defaultDomain);
}

export function runRequestOf(plan: LoadPlan): RunRequest {
  const { labels, mode, table, domain, retryOf } = plan;
  return {
    ...labels,
    // Only the run log has a load that failed, and later loads and status must know whose it was.
    parameters: {
      ...labels.parameters,
      ...(domain !== defaultDomain && { businessDomain: domain }),
      ...(retryOf !== undefined && { retryOf }),
    },
    kind: runKinds[mode],
    table: table.name,
    businessDate: businessDateOf(plan),
    file: fileOf(plan),
  };
}
