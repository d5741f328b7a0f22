import { defaultDomain } from '@red/core/internal';
import type { RunFile, RunHandle, RunInfo, RunRequest } from '@red/registry';
import { BusinessTime } from '../../model/timeline/business-time.js';
import { runKinds } from '../../reversal/reverse.js';
import type { LoadPlan } from './load-plan.js';

// How a load appears in the registry's run log.

export function businessDateOf({ table, date }: LoadPlan): string {
  return new BusinessTime(table).show(date);
}

/** The file's identity in the run log. It includes the part that is read, such as a sheet. */
export function fileOf({ source, table, domain }: LoadPlan, withPart: boolean = true): RunFile | undefined {
  if (!source.fileName) return undefined;
  const part = withPart && source.filePart !== undefined ? [source.filePart] : [];
  return { name: source.fileName, target: JSON.stringify([table.name, domain, ...part]) };
}

/** The part of its file that a run read. Unset where it read the whole file, or its target is not one that `fileOf` wrote. */
export function filePartOfRun(run: RunInfo): string | undefined {
  const start = `${JSON.stringify([run.table, domainOfRun(run)]).slice(0, -1)},`;
  return run.file?.target.startsWith(start) ? JSON.parse(run.file.target)[2] : undefined;
}

/** Such a delivery gets a later date at each attempt, so it is recognised by its name and content. */
export function isUndatedDeltaFile({ mode, dateWasGiven, source }: LoadPlan): boolean {
  return mode === 'delta' && !dateWasGiven && Boolean(source.fileName);
}

export function domainOfRun({ parameters }: RunInfo): string {
  return String(parameters.businessDomain ?? defaultDomain);
}

/** `started` are the runs of the transaction so far. A child's run is a part of its parent's, and is reversed with it. */
export function runRequestOf(plan: LoadPlan, started: readonly RunHandle[]): RunRequest {
  const { labels, mode, table, domain, retryOf, children, parent } = plan;
  return {
    ...labels,
    // A failed load is only in the run log, and later loads and `status` need its domain.
    parameters: {
      ...labels.parameters,
      ...(domain !== defaultDomain && { businessDomain: domain }),
      ...(retryOf !== undefined && { retryOf }),
      ...(children.length > 0 && { hasParts: true }),
      ...(parent && { partOf: started[parent.index]?.id as number }),
    },
    kind: runKinds[mode],
    table: table.name,
    businessDate: businessDateOf(plan),
    file: fileOf(plan),
  };
}
