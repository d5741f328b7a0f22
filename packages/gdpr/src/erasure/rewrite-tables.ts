import { setTimeout } from 'node:timers/promises';
import { type Database, RedError, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  type Advice,
  advise,
  checkInput,
  layers,
  raw,
  remedy,
  signalOption,
  sqlStateOf,
  throwIfCancelled,
} from '@red/core/internal';
import { z } from 'zod';
import { type Cutoff, isRewritten, olderReaders, takeCutoff } from './old-snapshots.js';
import type { Outcome } from './receipt.js';

type QualifiedName = Outcome['relations'][number];

/** The options of `rewriteTables`. */
export interface RewriteOptions {
  /** How long to wait for older transactions to end. 20 unless set. */
  readonly waitSeconds?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}

interface Target extends QualifiedName {
  /** Quoted and qualified. */
  readonly label: string;
  readonly exists: boolean;
  readonly isAllowed: boolean;
}

const receiptSchema = z.object({
  relations: z.array(z.object({ schema: z.string(), name: z.string() })),
  preview: z.literal(false, 'a preview erases nothing, so pass the receipt of the erasure itself').optional(),
});
const optionsSchema = z.strictObject({
  waitSeconds: z.number().min(0).default(20),
  signal: signalOption,
  onProgress: z.function().optional(),
});

const insufficientPrivilege = '42501';
const pollMilliseconds = 100;
const statistics: readonly QualifiedName[] = ['pg_statistic', 'pg_statistic_ext_data'].map((name) => ({
  schema: 'pg_catalog',
  name,
}));
const isCatalog = ({ schema }: QualifiedName): boolean => schema === 'pg_catalog';

/**
 * Runs VACUUM FULL on a receipt's tables, which locks each in turn, also for readers. It resolves only when no row
 * that was deleted before the call is left in their files.
 */
export async function rewriteTables(
  db: Database,
  receipt: Pick<Outcome, 'relations'>,
  options: RewriteOptions = {},
): Promise<void> {
  const { relations } = checkInput(receiptSchema, receipt, 'The receipt');
  const { waitSeconds, signal } = checkInput(optionsSchema, options, 'The options');
  if (db.kind === 'memory' || relations.length === 0) return;
  const given = relations.filter((relation) => !isCatalog(relation));
  const tables = await describe(db, given);
  const refused = tables.filter(({ exists, isAllowed }) => exists && !isAllowed);
  if (refused.length > 0)
    throw notAllowed(
      refused,
      advise`Nothing was rewritten. Use ${remedy.call('rewriteTables')} as their owner.`,
    );
  // A table of RED's own that is missing was dropped, and its files with it.
  const missing = tables.filter(({ exists, schema }) => !exists && !layers.map(db.schema).includes(schema));
  if (missing.length > 0) throw notFound(missing);
  const cutoff = await takeCutoff(db, signal);

  // An earlier ANALYZE may have left a dead tuple even where the erasure found no statistics to replace.
  const catalogs = await describe(db, statistics);
  const mustRewriteCatalogs = relations.some(isCatalog);
  const targets = [...tables.filter(({ exists }) => exists), ...(mustRewriteCatalogs ? catalogs : [])];
  for (const [index, target] of targets.entries()) {
    if (!target.isAllowed) {
      throw notAllowed(
        catalogs,
        advise`They hold old planner statistics, which quote erased values. All other tables were rewritten. Use ${remedy.call('rewriteTables')} as the database's owner.`,
      );
    }
    await rewrite(cutoff, target, waitSeconds);
    options.onProgress?.({ done: index + 1, total: targets.length });
  }
  if (mustRewriteCatalogs) return;
  for (const { label } of catalogs.filter(({ isAllowed }) => isAllowed))
    await db.query(sql`vacuum (full, skip_locked) ${raw(label)}`, { signal });
}

/** Checks which tables exist and may be rewritten. Postgres would skip the others with only a warning. */
async function describe(db: SqlDatabase, relations: readonly QualifiedName[]): Promise<Target[]> {
  const rows = await db.transaction((tx) =>
    tx.query(sql`
      select format('%I.%I', schema, name) as label, c.oid is not null as found,
             pg_has_role(relowner, 'usage')
               or (select pg_has_role(datdba, 'usage') from pg_database where datname = current_database())
               or case when current_setting('server_version_num')::integer >= 170000
                       then has_table_privilege(c.oid, 'maintain') end as allowed
      from unnest(${relations.map(({ schema }) => schema)}::text[], ${relations.map(({ name }) => name)}::text[])
        with ordinality as given (schema, name, place)
      left join (pg_class c join pg_namespace n on n.oid = relnamespace) on nspname = schema and relname = name
      order by place`),
  );
  return rows.map(({ label, found, allowed }, index) => ({
    ...(relations[index] as QualifiedName),
    label: label as string,
    exists: found === 't',
    isAllowed: allowed === 't',
  }));
}

async function rewrite(cutoff: Cutoff, target: Target, waitSeconds: number): Promise<void> {
  const { db, signal, hasWorkers } = cutoff;
  const vacuum = `vacuum full ${target.label}`;
  const deadline = performance.now() + waitSeconds * 1000;
  for (let pause = pollMilliseconds; ; ) {
    throwIfCancelled(signal);
    const readers = await olderReaders(cutoff, isCatalog(target));
    if (readers.length === 0) {
      if (!isCatalog(target)) await awaitUnused(cutoff, target);
      await db.query(raw(vacuum), { signal });
      // Citus passes the command on for a table's shards, but not for a catalog.
      if (hasWorkers && isCatalog(target))
        await db.query(sql`select run_command_on_workers(${vacuum})`, { signal });
      if (await isRewritten(cutoff, target.label)) return;
      // Each attempt copies the table, so the pause between attempts grows.
      pause *= 4;
    }
    if (performance.now() + pause > deadline) throw blocked(target, readers);
    await setTimeout(pause, undefined, { signal }).catch(() => {});
  }
}

/** Waits until the table can be locked. VACUUM cannot limit its own wait, and readers would queue behind it. */
async function awaitUnused({ db, signal }: Cutoff, { label }: Target): Promise<void> {
  const tryLock = (tx: SqlTransaction): Promise<void> => {
    tx.limitLockWaits();
    return tx.script(sql`lock table ${raw(label)} in access exclusive mode`);
  };
  await db.transaction(tryLock, { signal, restartable: true }).catch((error: unknown) => {
    // A database's owner may rewrite a table that it may not lock.
    if (sqlStateOf(error) !== insufficientPrivilege) throw error;
  });
}

const labelsOf = (targets: readonly Target[]): string[] => targets.map(({ label }) => label);

function blocked({ label }: Target, readers: readonly string[]): RedError {
  const cause =
    readers.length > 0
      ? `They are kept for ${readers.join(', ')}. Let that end or catch up`
      : 'Postgres kept them, as it does under vacuum_defer_cleanup_age, or a worker refused the command. Remove the cause';
  return new RedError(
    'REWRITE_BLOCKED',
    advise`The erased rows are still in the files of ${label}, and of the tables after it in the receipt. ${cause}, then use ${remedy.call('rewriteTables')} again.`,
    { details: { table: label, readers } },
  );
}

function notAllowed(targets: readonly Target[], advice: Advice): RedError {
  const tables = labelsOf(targets);
  const message = advise`This role may not rewrite ${tables.join(', ')}. ${advice}`;
  return new RedError('REWRITE_NOT_ALLOWED', message, { details: { tables } });
}

function notFound(targets: readonly Target[]): RedError {
  return new RedError(
    'TABLE_NOT_FOUND',
    `There is no table ${labelsOf(targets).join(', ')}. Nothing was rewritten. In the receipt's relations, give its new ` +
      'name, or leave it out if it was dropped.',
  );
}
