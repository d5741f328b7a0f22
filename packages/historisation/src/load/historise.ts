import type { Database, Source, Table } from '@red/core';
import { checkInput, type FactsOf, type KnownName, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { refuseRepeatedFiles } from './admit/admit-file.js';
import { type DryRunResult, dryRun } from './dry-run.js';
import type { LoadResult } from './finish/end-run.js';
import { runLoads } from './load.js';
import type { LoadOptions } from './plan/load-options.js';
import { planForToday } from './plan-for-today.js';

type OptionsFor<T extends Table, Domain extends string> = Omit<LoadOptions, 'domain'> & {
  readonly domain?: KnownName<Domain, NoInfer<FactsOf<T>['domain'] | 'default'>> | undefined;
};

/**
 * Loads one delivery into a table's history, in one transaction. It creates the table on first use.
 *
 * @example const run = await historise(db, customer, csv('customers.csv'), { businessDate: '2026-03-01' });
 */
export function historise<T extends Table, Domain extends string = string>(
  db: Database,
  table: T,
  source: Source,
  options?: OptionsFor<T, Domain> & { readonly dryRun?: false | undefined },
): Promise<LoadResult>;
/** Reports what the load would do, and changes nothing. */
export function historise<T extends Table, Domain extends string = string>(
  db: Database,
  table: T,
  source: Source,
  options: OptionsFor<T, Domain> & { readonly dryRun: true },
): Promise<DryRunResult<T>>;
export async function historise(
  db: Database,
  table: Table,
  source: Source,
  { dryRun: isDry, ...options }: LoadOptions & { readonly dryRun?: boolean | undefined } = {},
): Promise<LoadResult | DryRunResult> {
  const plan = await planForToday(db, table, source, options);
  if (checkInput(z.boolean().optional(), isDry, 'The option dryRun')) return dryRun(db, plan, options.signal);
  const [result] = await runLoads(db, [plan], options.signal);
  return result as LoadResult;
}

/** One delivery of `historiseAll`, with its table and its options. */
export interface TableLoad extends Omit<LoadOptions, 'signal'> {
  readonly table: Table;
  readonly source: Source;
}

/** Loads several deliveries in one transaction: all of them, or none. */
export async function historiseAll(
  db: Database,
  loads: readonly TableLoad[],
  options: { readonly signal?: AbortSignal | undefined } = {},
): Promise<LoadResult[]> {
  const { signal } = checkInput(
    z.strictObject({ signal: signalOption }),
    options,
    'The options of the loads',
  );
  checkInput(
    z.array(z.object({ signal: z.never('give it to the whole call').optional() })),
    loads,
    'The loads',
  );
  const plans = await Promise.all(
    loads.map(({ table, source, ...each }) => planForToday(db, table, source, each)),
  );
  refuseRepeatedFiles(plans);
  return runLoads(db, plans, signal);
}
