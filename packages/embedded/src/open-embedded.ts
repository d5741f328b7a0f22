import { resolve } from 'node:path';
import { type DatabaseOptions, RedError, type SqlDatabase } from '@red/core';
import { advise, type Driver, openDatabase } from '@red/core/internal';
import { checkFolder, holdsDatabase } from './check-folder.js';
import { lockFolder } from './lock-folder.js';
import { pgliteDriver } from './pglite-driver.js';
import { startEngine } from './start-engine.js';
import { makeDirectory } from './sync-to-disk.js';

/**
 * Opens the warehouse in a folder, and creates it if the folder is new or empty. One handle at a time can have
 * a folder open.
 *
 * @example const db = await openEmbedded('./warehouse');
 */
export async function openEmbedded(folder: string, options: DatabaseOptions = {}): Promise<SqlDatabase> {
  if (typeof folder !== 'string' || folder === '' || /^\w{2,}:\/\//.test(folder)) {
    throw new RedError(
      'INVALID_OPTIONS',
      'openEmbedded() takes the path of a folder. For a URL, use connect().',
    );
  }
  return openDatabase(await openFolder(resolve(folder), options?.create !== false), options);
}

async function openFolder(folder: string, create: boolean): Promise<Driver> {
  let release = (): void => {};
  try {
    if (!create && !holdsDatabase(folder)) {
      throw new RedError(
        'WAREHOUSE_NOT_FOUND',
        advise`There is no RED database in ${folder}. Nothing was changed. ${{ kind: 'findFolder' }}.`,
        { details: { folder } },
      );
    }
    makeDirectory(folder);
    // Checked before locking, so that nothing is written into a folder that is not RED's, and again afterwards.
    checkFolder(folder);
    release = await lockFolder(folder);
    return pgliteDriver(await startEngine(folder, checkFolder(folder)), release);
  } catch (error) {
    release();
    if (error instanceof RedError) throw error;
    throw new RedError(
      'FOLDER_FAILED',
      `The database in ${folder} could not be opened (${Object(error).message ?? error}). ` +
        'Check that this is a folder that you can write to; if its files are damaged, restore a backup.',
      { details: { folder }, cause: error },
    );
  }
}
