import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { RedError, type RowOf, type Table } from '@red/core';
import { checkInput, defaultDomain, type WithKnownKeys } from '@red/core/internal';
import type { GrantRequest } from '@red/security-views';
import type { KnownGrant } from '@red/security-views/internal';
import { z } from 'zod';
import { definitionSchema, jobShape, sourceLoadSchema, sourceShapes } from './definition-schema.js';
import { jobGraph } from './job-graph.js';
import { type Feed, feedsOf, type Job, type LoadJob, type Warehouse } from './warehouse.js';
import type { WarehouseDefinition } from './warehouse-definition.js';
import { warehouseProblems } from './warehouse-problems.js';

type ErasureRule = NonNullable<WarehouseDefinition['erasure']>[number];

// These refuse a misspelt setting, and a column that the table lacks.
type KnownGrants<Grants extends readonly GrantRequest[]> = {
  readonly [At in keyof Grants]: Grants[At] & KnownGrant<Grants[At]>;
};
type KnownRules<Rules extends readonly ErasureRule[]> = {
  readonly [At in keyof Rules]: Rules[At] &
    WithKnownKeys<Rules[At], keyof ErasureRule> & {
      readonly replace?:
        | WithKnownKeys<NonNullable<Rules[At]['replace']>, ColumnOf<Rules[At]['table']>>
        | undefined;
    };
};
type ColumnOf<T> = T extends Table ? keyof RowOf<T> : string;

const subject = 'The definition of the warehouse';

/**
 * Checks the definition of a warehouse: its tables, sources, jobs, grants and so on. It reads no database and no file.
 *
 * @example export default defineWarehouse({ tables: [customer], sources: { crm: { table: customer, folder: 'landing' }
 * } });
 */
export function defineWarehouse<
  const Grants extends readonly GrantRequest[] = readonly GrantRequest[],
  const Rules extends readonly ErasureRule[] = readonly ErasureRule[],
>(
  definition: Omit<WarehouseDefinition, 'grants' | 'erasure'> & {
    readonly grants?: (Grants & NoInfer<KnownGrants<Grants>>) | undefined;
    readonly erasure?: (Rules & NoInfer<KnownRules<Rules>>) | undefined;
  },
): Warehouse;
export function defineWarehouse(definition: WarehouseDefinition): Warehouse {
  const { root, sources, mirrors, jobs, schedules, after, groups, ...given } = checkInput(
    definitionSchema,
    definition,
    subject,
    'INVALID_DEFINITION',
  );
  const defaults = z.object(jobShape).parse({});
  const declared: Job[] = [
    ...Object.entries(sources).map(([name, source]) => loadJob(name, source)),
    ...Object.entries(mirrors).map(([name, { url, schedule, after, retries, retryDelay, ...settings }]) => ({
      ...{ name, url, schedule, after, retries, retryDelay, settings },
      kind: 'mirror' as const,
    })),
    ...given.marts
      .filter(({ materialised }) => materialised)
      .map(({ name }) => ({ ...defaults, kind: 'mart' as const, name })),
    ...Object.entries(jobs).map(([name, job]) => ({ ...job, kind: 'task' as const, name })),
    { ...defaults, kind: 'housekeeping', name: 'housekeeping', schedule: '0 3 * * *' },
  ];
  const scheduleOf = new Map(Object.entries(schedules));
  const afterOf = new Map(Object.entries(after));
  const warehouse: Warehouse = {
    ...given,
    kind: 'warehouse',
    root: root === undefined ? undefined : folderOf(root),
    jobs: declared.map((job) => ({
      ...job,
      schedule: scheduleOf.get(job.name) ?? job.schedule,
      after: [...job.after, ...(afterOf.get(job.name) ?? [])],
    })),
    groups: Object.entries(groups).map(([name, members]) => ({
      name,
      feeds: members.flatMap(({ table, domain }): Feed[] => {
        const defined = given.tables.find((each) => each.name === table);
        return defined && domain === undefined
          ? feedsOf(defined)
          : [{ table, domain: domain ?? defaultDomain }];
      }),
    })),
  };

  const problems = [...new Set(warehouseProblems(warehouse, { schedules, after }))];
  if (problems.length > 0) {
    throw new RedError('INVALID_DEFINITION', `${subject}: ${problems.join('; ')}. Nothing was changed.`, {
      details: { problems },
    });
  }
  // Throws if the jobs form a cycle.
  jobGraph(warehouse, []);
  return warehouse;
}

function folderOf(root: string | URL): string {
  return root instanceof URL || root.startsWith('file:')
    ? resolve(fileURLToPath(new URL('.', root)))
    : resolve(root);
}

function loadJob(name: string, given: Record<string, unknown>): LoadJob {
  const about = `The source "${name}"`;
  const [kind, ...more] = (['file', 'folder', 'source'] as const).filter((each) => given[each] !== undefined);
  if (!kind || more.length > 0) {
    throw new RedError(
      'INVALID_DEFINITION',
      `${about}: give it exactly one of file, folder and source. Nothing was changed.`,
    );
  }
  const shape = sourceShapes[kind];
  const settings = checkInput(z.object(shape), given, about, 'INVALID_DEFINITION');
  const options = Object.fromEntries(Object.entries(given).filter(([key]) => !Object.hasOwn(shape, key)));
  const { domain } = checkInput(sourceLoadSchema, options, about, 'INVALID_DEFINITION');
  const [only, ...others] = feedsOf(settings.table);
  const implied = others.length === 0 ? only?.domain : defaultDomain;
  return { ...settings, kind, name, options, domain: domain ?? implied } as LoadJob;
}
