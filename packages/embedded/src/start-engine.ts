import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Extension, PGlite } from '@electric-sql/pglite';
import { markerPrefix } from './check-folder.js';
import { unpackEmptyDatabase } from './empty-database.js';
import { findEngine } from './find-engine.js';
import { startParamsWithFsync, syncPath, syncTree, withFsync } from './sync-to-disk.js';

type Imports = { env: Record<string, unknown> };

/**
 * After a write, Postgres sets a timer to flush its statistics, which would keep a finished script alive for ten
 * seconds. The next transaction flushes them too, and no timer can fire during a query, so none is needed.
 */
const withoutTimers: Extension = {
  name: 'without timers',
  setup: async (_engine, options) => ({
    emscriptenOpts: {
      ...options,
      instantiateWasm: (imports: Imports, done: unknown) => {
        imports.env._setitimer_js = Object.assign(() => 0, { sig: 'iid' });
        return options.instantiateWasm(imports, done);
      },
    },
  }),
};

/** Starts Postgres in a folder that the caller has checked and locked. `version` is the PGlite that it needs. */
export async function startEngine(folder: string, version: string): Promise<PGlite> {
  const PGlite = await findEngine(folder, version);
  const data = join(folder, 'postgres');
  // This file exists until the database is fully created. If a killed process left it, the data can be deleted.
  const unfinished = join(folder, 'unfinished');
  const isNew = existsSync(unfinished) || !existsSync(data);
  if (isNew) {
    writeFileSync(join(folder, markerPrefix + version), '');
    writeFileSync(unfinished, '');
    syncPath(folder);
    rmSync(data, { recursive: true, force: true });
    unpackEmptyDatabase(data, version);
  }
  const engine = await PGlite.create(data, {
    extensions: { withoutTimers, withFsync },
    startParams: startParamsWithFsync(PGlite),
  });
  if (isNew) {
    // Postgres did not write the new database's files, so it has not synced them.
    syncTree(data);
    syncPath(folder);
    rmSync(unfinished);
    syncPath(folder);
  }
  return engine;
}
