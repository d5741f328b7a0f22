import { RedError } from '@red/core';
import { advise, dependencyOrder, remedy } from '@red/core/internal';
import type { StoredMart } from '@red/historisation/internal';
import { feedsOfGroup, isLoadJob, type Job, sourcesOf, tablesOf, type Warehouse } from './warehouse.js';

export interface JobNode {
  readonly job: Job;
  /** All jobs that come before it, directly or through others. */
  readonly ancestors: ReadonlySet<string>;
}

type MartInputs = Pick<StoredMart, 'name' | 'reads'>;

function predecessors(job: Job, warehouse: Warehouse, marts: readonly MartInputs[]): string[] {
  const sources = warehouse.jobs.filter(isLoadJob);
  const loading = (table: string): string[] =>
    sources.filter((source) => tablesOf(source).some(({ name }) => name === table)).map(({ name }) => name);
  // Only its source knows which tables a mirror has, so any table without a source may be one of them.
  const mirrors = warehouse.jobs.filter(({ kind }) => kind === 'mirror').map(({ name }) => name);
  const feeding = (table: string): string[] => (loading(table).length > 0 ? loading(table) : mirrors);
  const isMartJob = (name: string): boolean =>
    warehouse.jobs.some((each) => each.kind === 'mart' && each.name === name);

  function inputs(mart: string): string[] {
    const reads = marts.find(({ name }) => name === mart)?.reads;
    if (!reads) return [];
    return [
      ...reads.tables.flatMap(feeding),
      ...reads.marts.flatMap((name) => (isMartJob(name) ? name : inputs(name))),
    ];
  }

  const awaited = feedsOfGroup(warehouse, job.waitFor).flatMap((feed) => sourcesOf(warehouse, feed));
  const own = isLoadJob(job) && job.afterParents ? tablesOf(job) : [];
  const parents = own
    .flatMap(({ references }) => references)
    .filter(({ table }) => !own.some(({ name }) => name === table));
  return [
    ...job.after,
    ...sources.filter((source) => awaited.includes(source)).map(({ name }) => name),
    ...parents.flatMap(({ table }) => feeding(table)),
    ...(job.kind === 'mart' ? inputs(job.name) : []),
  ];
}

/** All jobs in dependency order. `marts` are the stored marts, which say what each one reads. */
export function jobGraph(warehouse: Warehouse, marts: readonly MartInputs[]): JobNode[] {
  const jobs = new Map(warehouse.jobs.map((job) => [job.name, job]));
  const before = (name: string): string[] => predecessors(jobs.get(name) as Job, warehouse, marts);
  const nodes = new Map<string, JobNode>();
  for (const name of dependencyOrder(jobs.keys(), before, cycleError).keys()) {
    const ancestors = before(name).flatMap((each) => [...(nodes.get(each) as JobNode).ancestors, each]);
    nodes.set(name, { job: jobs.get(name) as Job, ancestors: new Set(ancestors) });
  }
  return [...nodes.values()];
}

function cycleError(cycle: readonly string[]): RedError {
  return new RedError(
    'JOB_CYCLE',
    advise`These jobs each come after the next: ${cycle.join(' → ')}. Nothing was changed. Remove an after or a waitFor or, where tables refer to each other, give one of their sources ${remedy.setting('afterParents', false)}.`,
    { details: { cycle } },
  );
}

/** The jobs with these names, or all jobs. Throws for an unknown name. */
export function selectJobs(graph: readonly JobNode[], names: readonly string[] | undefined): JobNode[] {
  const known = graph.map(({ job }) => job.name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown === undefined) return graph.filter(({ job }) => names?.includes(job.name) ?? true);
  throw new RedError(
    'JOB_NOT_FOUND',
    `There is no job ${JSON.stringify(unknown)}. Nothing was run. The jobs are: ${known.join(', ')}.`,
  );
}
