import { type Database, migrate, RedError, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { checkInput, compareText, continueTime, joinTransaction, signalOption } from '@red/core/internal';
import { rebuildSecuredViews, storedMarts } from '@red/historisation/internal';
import { securityFormat } from '@red/security-views';
import { adoptGrants } from '@red/security-views/internal';
import { z } from 'zod';
import { copyBlocked, targetInUse, usedFormats } from './copy-checks.js';
import { buildObjects, type CopyProgress, fillTables } from './fill-target.js';
import { type Survey, surveySource } from './inspect-source.js';
import { givePrivileges } from './privileges.js';
import { copySettings, withSnapshot } from './source-snapshot.js';
import { forgetTracked } from './tracked-tables.js';

export interface CopyOptions {
  /** Copies a warehouse that tracks tables of an application. They and their history stay behind. */
  readonly withoutTracked?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: CopyProgress) => void) | undefined;
}

export interface CopyReport {
  readonly tables: number;
  readonly rows: number;
  /** Roles with grants or privileges that the target does not have. Their grants serve `readAs` alone. */
  readonly missingRoles: readonly string[];
  /** The tracked tables that stayed behind. */
  readonly leftBehind: readonly string[];
  /** How far the target's clock was behind the source's, in milliseconds. */
  readonly clockBehind: number;
}

const optionsSchema = z.strictObject({
  withoutTracked: z.boolean().default(false),
  signal: signalOption,
  onProgress: z.custom<(progress: CopyProgress) => void>((given) => typeof given === 'function').optional(),
});

/**
 * Copies a whole warehouse, as it is at one moment, into a folder, database or prefix that holds none. The target
 * gets all of it or nothing, and the source is only read.
 *
 * @example await copyWarehouse(await openEmbedded('./warehouse'), await connect(url));
 */
export async function copyWarehouse(
  from: Database,
  to: Database,
  options: CopyOptions = {},
): Promise<CopyReport> {
  const checked = checkInput(optionsSchema, options, 'The options of copyWarehouse()');
  const { withoutTracked, signal, onProgress = () => {} } = checked;
  const [sourceDb, targetDb] = [inPostgres(from, 'source'), inPostgres(to, 'target')];
  if (sourceDb === targetDb) throw targetInUse(targetDb);

  return targetDb.transaction(
    async (target) => {
      await target.script(await copySettings(target));
      await target.lock('migrations');
      if ((await usedFormats(target)).length > 0) throw targetInUse(targetDb);

      const { survey, rows } = await withSnapshot(
        sourceDb,
        async (source) => {
          const survey = await surveySource(source, targetDb);
          if (!withoutTracked) refuseTracked(survey.tracked);
          return { survey, rows: await fillTables(source, target, survey, onProgress) };
        },
        signal,
      );
      await buildObjects(target, survey, rows, onProgress);
      await renameInMarts(target, survey);
      if (survey.formats.includes('historisation')) await markUndistributed(target);
      if (survey.formats.includes('audit')) await forgetTracked(target, survey.formats);
      const missing = [...(await givePrivileges(target, survey.privileges))];
      if (survey.formats.includes('security')) await renewSecuredViews(target);
      missing.push(...(await adoptGrants(target, survey.lapsed)));
      return {
        tables: survey.tables.length,
        rows,
        missingRoles: [...new Set(missing)].sort(compareText),
        leftBehind: survey.tracked,
        clockBehind: await continueTime(target, survey.time),
      };
    },
    { signal },
  );
}

function inPostgres(db: Database, side: string): SqlDatabase {
  if (db?.kind === 'postgres') return db;
  throw new RedError(
    db?.kind === 'memory' ? 'NEEDS_DATABASE' : 'INVALID_OPTIONS',
    `The ${side} of a copy must be a database as await connect() or await openEmbedded() gives it. Nothing was changed.`,
  );
}

function refuseTracked(tables: readonly string[]): void {
  if (tables.length === 0) return;
  throw copyBlocked(
    `The warehouse tracks ${tables.join(', ')}, and a copy carries neither an application's tables nor their history`,
    'Move the whole database with pg_dump, or pass withoutTracked: true to leave them behind',
    tables,
  );
}

/** A mart is built again from its SQL whenever a table beneath it changes, and must not turn to the source then. */
async function renameInMarts(tx: SqlTransaction, { rename }: Survey): Promise<void> {
  for (const mart of await storedMarts(tx)) {
    await tx.query(sql`
      update ${tx.db.name('adm', 'mart')} set definition = ${JSON.stringify({ ...mart, sql: rename(mart.sql) })}
      where name = ${mart.name}`);
  }
}

/** Their stored queries name the source's schemas. The source may also be of an earlier format, since it is only read. */
async function renewSecuredViews(tx: SqlTransaction): Promise<void> {
  await migrate(joinTransaction(tx), securityFormat);
  await rebuildSecuredViews(tx);
}

/** A folder keeps a distributed table in one place. A server must know that, to spread it at the next apply. */
async function markUndistributed(tx: SqlTransaction): Promise<void> {
  if (tx.db.engine === 'embedded') return;
  await tx.query(sql`
    update ${tx.db.name('adm', 'table_definition')} set definition = definition || '{"distributed": false}'
    where definition @> '{"distributed": true}'`);
}
