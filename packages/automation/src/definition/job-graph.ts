import { type Database, RedError } from '@red/core';
import { dependencyOrder } from '@red/core/internal';
import { type StoredMart, storedMarts } from '@red/historisation/internal';
import { isLoadJob, type Job, sameFeed, type Warehouse } from './warehouse.js';

export interface JobNode {
  readonly job: Job;
  /** All jobs that come before it, however indirectly. */
  readonly ancestors: ReadonlySet<string>;
}

type MartInputs = Pick<StoredMart, 'name' | 'reads'>;

function predecessors(job: Job, warehouse: Warehouse, marts: readonly MartInputs[]): string[] {
  const sources = warehouse.jobs.filter(isLoadJob);
  const feeding = (table: string): string[] =>
    sources.filter((source) => source.table.name === table).map(({ name }) => name);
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

  const awaited = warehouse.groups.find(({ name }) => name === job.waitFor)?.feeds ?? [];
  const parents =
    isLoadJob(job) && job.afterParents
      ? job.table.references.filter(({ table }) => table !== job.table.name)
      : [];
  return [
    ...job.after,
    ...sources.filter((source) => awaited.some((feed) => sameFeed(source, feed))).map(({ name }) => name),
    ...parents.flatMap(({ table }) => feeding(table)),
    ...(job.kind === 'mart' ? inputs(job.name) : []),
  ];
}

/** Every job, each after its ancestors. Only the database knows what `marts` read. */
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

export async function readJobGraph(db: Database, warehouse: Warehouse): Promise<JobNode[]> {
  return jobGraph(warehouse, db.kind === 'memory' ? [] : await db.transaction(storedMarts));
}

function cycleError(cycle: readonly string[]): RedError {
  return new RedError(
    'JOB_CYCLE',
    `These jobs each come after the next: ${cycle.join(' → ')}. Nothing was changed. Remove an after or a waitFor ` +
      'or, where tables refer to each other, give one of their sources afterParents: false.',
    { details: { cycle } },
  );
}

/** Those that a caller named, or all. */
export function selectJobs(graph: readonly JobNode[], names: readonly string[] | undefined): JobNode[] {
  const known = graph.map(({ job }) => job.name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown === undefined) return graph.filter(({ job }) => names?.includes(job.name) ?? true);
  throw new RedError(
    'JOB_NOT_FOUND',
    `There is no job ${JSON.stringify(unknown)}. Nothing was run. The jobs are: ${known.join(', ')}.`,
  );
}
