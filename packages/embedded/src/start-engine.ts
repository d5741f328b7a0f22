import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Extension, PGlite } from '@electric-sql/pglite';
import { markerPrefix } from './check-folder.js';
import type { Engine } from './find-engine.js';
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

/** Starts Postgres in a folder that the caller has checked and locked. */
export async function startEngine(folder: string, { version, PGlite }: Engine): Promise<PGlite> {
  const data = join(folder, 'postgres');
  // While this file exists no caller has had the database, so what a killed process left can be thrown away.
  const unfinished = join(folder, 'unfinished');
  const isNew = existsSync(unfinished) || !existsSync(data);
  if (isNew) {
    writeFileSync(join(folder, markerPrefix + version), '');
    writeFileSync(unfinished, '');
    syncPath(folder);
    rmSync(data, { recursive: true, force: true });
  }
  const engine = await PGlite.create(data, {
    extensions: { withoutTimers, withFsync },
    startParams: startParamsWithFsync(PGlite),
  });
  if (isNew) {
    // PGlite has unpacked the new database behind Postgres's back.
    syncTree(data);
    syncPath(folder);
    rmSync(unfinished);
    syncPath(folder);
  }
  return engine;
}
