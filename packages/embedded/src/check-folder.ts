import { existsSync, readdirSync } from 'node:fs';
import { RedError } from '@red/core';
import { engineVersion } from './find-engine.js';
import { lockName } from './lock-folder.js';

/** An empty file such as `red-pglite-0.6` marks a folder as RED's. Unlike content, a name cannot be half written. */
export const markerPrefix = 'red-pglite-';

/** Files from the operating system or from Git. A folder with only these counts as empty. */
const ignoredNames = ['lost+found', '.DS_Store', 'Thumbs.db', '.gitkeep', '.gitignore'];

/** Whether any version of RED has made a database there. */
export function holdsDatabase(folder: string): boolean {
  return existsSync(folder) && readdirSync(folder).some((name) => name.startsWith(markerPrefix));
}

/** Gives the version of PGlite that a folder needs, or refuses one that is neither empty nor ours. */
export function checkFolder(folder: string): string {
  const names = readdirSync(folder).filter(
    (name) => !name.startsWith(lockName) && !ignoredNames.includes(name),
  );
  if (names.length === 0) return engineVersion;

  const version = names.find((name) => name.startsWith(markerPrefix))?.slice(markerPrefix.length);
  if (version !== undefined && /^\d+\.\d+$/.test(version)) return version;
  throw new RedError(
    'FOLDER_NOT_OURS',
    `${folder} is not empty and holds no RED database. Nothing was changed. Name a new or empty folder.`,
    { details: { folder } },
  );
}
