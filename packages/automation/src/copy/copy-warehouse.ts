import { forgetTracked } from '@red/audit/internal';
import { type Database, migrate, RedError, type SqlDatabase } from '@red/core';
import {
  advise,
  callbackOption,
  checkInput,
  compareText,
  continueTime,
  coreFormat,
  isJoined,
  joinTransaction,
  remedy,
  signalOption,
} from '@red/core/internal';
import { forgetLinks } from '@red/gdpr/internal';
import { adoptDefinitions, rebuildSecuredViews } from '@red/historisation/internal';
import { releaseSlots } from '@red/mirror/internal';
import { securityFormat } from '@red/security-views';
import { adoptGrants } from '@red/security-views/internal';
import { z } from 'zod';
import { copyBlocked, targetInUse, usedFormats } from './copy-checks.js';
import { buildObjects, type CopyProgress, fillTables } from './fill-target.js';
import { inspectSource } from './inspect-source.js';
import { givePrivileges } from './privileges.js';
import { copySettings, withSnapshot } from './source-snapshot.js';

/** The options of `copyWarehouse`. */
export interface CopyOptions {
  /** Allows the copy of a warehouse that tracks an application's tables. Those and their history are not copied. */
  readonly withoutTracked?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: CopyProgress) => void) | undefined;
}

/** What `copyWarehouse` has copied, and what it could not. */
export interface CopyReport {
  readonly tables: number;
  readonly rows: number;
  /** Roles that have grants or privileges, but do not exist in the target. Their grants work only through `readAs`. */
  readonly missingRoles: readonly string[];
  /** The tracked tables that were not copied. */
  readonly leftBehind: readonly string[];
  /** How far the target's clock was behind the source's, in milliseconds. */
  readonly clockBehind: number;
}

const optionsSchema = z.strictObject({
  withoutTracked: z.boolean().default(false),
  signal: signalOption,
  onProgress: callbackOption,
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
  const { withoutTracked, signal } = checkInput(optionsSchema, options, 'The options of copyWarehouse()');
  const { onProgress = () => {} } = options;
  const [sourceDb, targetDb] = [inPostgres(from, 'source'), inPostgres(to, 'target')];
  if (sourceDb === targetDb) throw targetInUse(targetDb);

  return targetDb.transaction(
    async (target) => {
      await target.script(await copySettings(target));
      await target.lock('migrations', { waitOnly: true });
      if ((await usedFormats(target)).length > 0) throw targetInUse(targetDb);

      const { info, rows } = await withSnapshot(
        sourceDb,
        async (source) => {
          const info = await inspectSource(source, targetDb);
          if (!withoutTracked) refuseTracked(info.tracked);
          return { info, rows: await fillTables(source, target, info, onProgress) };
        },
        signal,
      );
      await buildObjects(target, info, rows, onProgress);
      const has = (format: string): boolean => info.formats.includes(format);
      if (has('historisation')) await adoptDefinitions(target, info.rename);
      if (has('audit')) await forgetTracked(target);
      if (has('gdpr')) await forgetLinks(target);
      if (has('mirror')) await releaseSlots(target);
      const missing = await givePrivileges(target, info.privileges);
      // The target's handle counts on core's objects, which an older source lacks.
      await migrate(joinTransaction(target), coreFormat);
      if (has('security')) {
        // The stored queries of the views name the source's schemas, and the source's format may be older.
        await migrate(joinTransaction(target), securityFormat);
        await rebuildSecuredViews(target);
      }
      missing.push(...(await adoptGrants(target, info.lapsed)));
      return {
        tables: info.tables.length,
        rows,
        missingRoles: [...new Set(missing)].sort(compareText),
        leftBehind: info.tracked,
        clockBehind: await continueTime(target, info.time),
      };
    },
    { signal },
  );
}

function inPostgres(db: Database, side: string): SqlDatabase {
  // A copy needs a snapshot of its own, and replaces the objects through which a joined handle works.
  if (db?.kind === 'postgres' && !isJoined(db)) return db;
  throw new RedError(
    db?.kind === 'memory' ? 'NEEDS_DATABASE' : 'INVALID_OPTIONS',
    `The ${side} of a copy must be a database as await connect() or await openEmbedded() gives it. Nothing was changed.`,
  );
}

function refuseTracked(tables: readonly string[]): void {
  if (tables.length === 0) return;
  throw copyBlocked(
    `The warehouse tracks ${tables.join(', ')}, and a copy carries neither an application's tables nor their history`,
    advise`Move the whole database with pg_dump, or pass ${remedy.callOption('copyWarehouse', 'withoutTracked', true)} to leave them behind`,
    tables,
  );
}
