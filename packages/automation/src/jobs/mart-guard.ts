import type { StoredMart } from '@red/historisation/internal';
import type { JobNode } from '../definition/job-graph.js';
import { isLoadJob, type Job } from '../definition/warehouse.js';

/** A job of the user's that a mart comes after, and the data that this job must have seen before the mart shows it. */
export interface Guard {
  readonly check: Job;
  /** The tables that the mart reads, also through other marts. Unset if it may read any. */
  readonly tables: readonly string[] | undefined;
  /** Those of them whose rows of today it reads. */
  readonly today: readonly string[];
  /** The user's jobs before the mart. What they write is part of its preparation, and needs no further check. */
  readonly trusted: readonly string[];
}

/** For each mart's job, its guards and those of the marts that it reads, since its refresh refreshes those too. */
export type MartGuards = ReadonlyMap<string, readonly Guard[]>;

export function martGuards(graph: readonly JobNode[], marts: readonly StoredMart[]): MartGuards {
  const nodeOf = (name: string): JobNode[] => graph.filter(({ job }) => job.name === name);
  function inputs(name: string): StoredMart[] {
    const mart = marts.find((each) => each.name === name);
    return mart ? [...new Set([mart, ...mart.reads.marts.flatMap(inputs)])] : [];
  }

  function ownGuards({ job, ancestors }: JobNode): Guard[] {
    if (job.kind !== 'mart') return [];
    const before = [...ancestors].flatMap(nodeOf);
    const tasks = before.map((node) => node.job).filter(({ kind }) => kind === 'task');
    // A job that comes before one of the mart's sources prepares the load, and cannot check it.
    const preparesLoad = ({ name }: Job): boolean =>
      before.some((node) => isLoadJob(node.job) && node.ancestors.has(name));
    const reads = inputs(job.name).map((mart) => mart.reads);
    const data = {
      tables: reads.some(({ opaque }) => opaque) ? undefined : reads.flatMap(({ tables }) => tables),
      today: reads.flatMap(({ today }) => today),
      trusted: tasks.map(({ name }) => name),
    };
    return tasks
      .filter((task) => job.after.includes(task.name) && !preparesLoad(task))
      .map((check) => ({ check, ...data }));
  }

  const guards = new Map<string, Guard[]>();
  for (const { job } of graph.filter((node) => node.job.kind === 'mart')) {
    const all = inputs(job.name).flatMap(({ name }) => nodeOf(name).flatMap(ownGuards));
    if (all.length > 0) guards.set(job.name, all);
  }
  return guards;
}

export function isCheck(guards: MartGuards, job: string): boolean {
  return [...guards.values()].flat().some(({ check }) => check.name === job);
}
