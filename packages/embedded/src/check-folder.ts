import { existsSync, readdirSync } from 'node:fs';
import { RedError } from '@red/core';
import { lockName } from './lock-folder.js';

const markerPrefix = 'red-pglite-';
/** PGlite cannot open the folders of its other minor versions. */
const engineVersion = '0.6';

/** An empty file that marks a folder as ours. Its name says everything, so it cannot be half written. */
export const markerName = markerPrefix + engineVersion;

/** What systems and version control put into a folder that people think of as empty. */
const clutter = ['lost+found', '.DS_Store', 'Thumbs.db', '.gitkeep', '.gitignore'];

/** Whether any version of RED has made a database there. */
export function holdsDatabase(folder: string): boolean {
  return existsSync(folder) && readdirSync(folder).some((name) => name.startsWith(markerPrefix));
}

/** Refuses a folder that is neither empty nor made by this version. */
export function checkFolder(folder: string): void {
  const names = readdirSync(folder).filter((name) => !name.startsWith(lockName) && !clutter.includes(name));
  if (names.length === 0 || names.includes(markerName)) return;

  const version = names.find((name) => name.startsWith(markerPrefix))?.slice(markerPrefix.length);
  if (version === undefined) {
    throw new RedError(
      'FOLDER_NOT_OURS',
      `${folder} is not empty and holds no RED database. Nothing was changed. Name a new or empty folder.`,
      { details: { folder } },
    );
  }
  throw new RedError(
    'FOLDER_VERSION_MISMATCH',
    `The database in ${folder} was made with PGlite ${version}, which this release's PGlite ${engineVersion} ` +
      'cannot open. Nothing was changed. Use the release of @red/embedded that made it.',
    { details: { folder, version } },
  );
}
