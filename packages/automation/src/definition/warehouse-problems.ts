import { defaultDomain } from '@red/core/internal';
import type { Retention } from '@red/gdpr';
import { type Feed, isLoadJob, tablesOf, type Warehouse } from './warehouse.js';

function nameOf(given: string | { readonly name: string }): string {
  return typeof given === 'string' ? given : given?.name;
}

/** What a retention setting applies to, such as `table customer`. Each subject has at most one setting. */
export function retentionSubject(retention: Retention): string {
  if ('dataset' in retention) return `dataset ${retention.dataset}`;
  return 'table' in retention ? `table ${nameOf(retention.table)}` : 'run log';
}

function* repeated(what: string, names: readonly string[]): Generator<string> {
  for (const [index, name] of names.entries())
    if (names.indexOf(name) < index) yield `there are two ${what} "${name}"`;
}

/** Finds contradictions between the parts of a definition. `byJob` has its settings that are given by the names of jobs. */
export function* warehouseProblems(
  warehouse: Warehouse,
  byJob: Readonly<Record<string, object>>,
): Generator<string> {
  const { tables, jobs, groups } = warehouse;
  yield* repeated('tables named', tables.map(nameOf));
  yield* repeated('marts named', warehouse.marts.map(nameOf));
  yield* repeated('code categories named', warehouse.codes.map(nameOf));
  yield* repeated(
    'jobs (sources, mirrors, materialised marts, your own and housekeeping) named',
    jobs.map(nameOf),
  );
  yield* repeated('retention settings for', warehouse.retention.map(retentionSubject));
  yield* repeated(
    'erasure rules for',
    warehouse.erasure.map(({ table }) => table.name),
  );
  const { loaders, applications = [] } = warehouse;
  for (const role of applications.filter((name) => loaders.includes(name)))
    yield `"${role}" is a loader, which may rewrite history, and so cannot be an application too`;
  for (const { name } of applications.length > 0 ? tables.filter(({ distributed }) => distributed) : [])
    yield `table "${name}" is distributed, and Citus cannot keep applications from rewriting it; use loaders`;

  function* feedProblems(owner: string, { table, domain }: Feed): Generator<string> {
    const domains = tables.find(({ name }) => name === table)?.domains.map(nameOf);
    if (!domains) yield `${owner} has the table "${table}", which is not in tables`;
    else if (domains.length > 0 && !domains.includes(domain))
      yield `${owner} needs one of the domains of table "${table}": ${domains.join(', ')}`;
    else if (domains.length === 0 && domain !== defaultDomain)
      yield `${owner} names a domain, but table "${table}" declares none`;
  }

  const isJob = (name: string): boolean => jobs.some((job) => job.name === name);
  for (const [setting, given] of Object.entries(byJob))
    for (const name of Object.keys(given).filter((each) => !isJob(each))) {
      const isView = warehouse.marts.some((mart) => mart.name === name);
      yield `${setting} names "${name}", which is no job${isView ? ', since that mart is not materialised' : ''}`;
    }
  for (const job of jobs) {
    for (const name of job.after)
      if (!isJob(name)) yield `job "${job.name}" comes after "${name}", which is no job`;
    if (job.waitFor !== undefined && !groups.some(({ name }) => name === job.waitFor))
      yield `job "${job.name}" waits for "${job.waitFor}", which is not in groups`;
    if (!isLoadJob(job)) continue;
    for (const loaded of tablesOf(job)) {
      yield* feedProblems(`source "${job.name}"`, { table: loaded.name, domain: job.domain });
      if (tables.some((table) => table.name === loaded.name && table !== loaded))
        yield `source "${job.name}" has another definition of "${loaded.name}" than tables`;
    }
    if (job.kind === 'folder' && job.waitFor !== undefined)
      yield `source "${job.name}" cannot wait for a group, since its files have dates of their own`;
  }

  for (const { name, feeds } of groups) {
    for (const feed of feeds) yield* feedProblems(`group "${name}"`, feed);
    if (warehouse.grants.some(({ group }) => group === name) && !hasWholeTables(warehouse, feeds))
      yield `group "${name}" has single domains, so a grant on it would show more than the group`;
  }
}

/** Whether the feeds include all domains of each table that they include at all. */
export function hasWholeTables({ tables }: Warehouse, feeds: readonly Feed[]): boolean {
  return tables.every(({ name, domains }) => {
    const included = feeds.filter(({ table }) => table === name).map(({ domain }) => domain);
    return included.length === 0 || domains.every((domain) => included.includes(domain.name));
  });
}
