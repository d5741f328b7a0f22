import { PGlite } from '@electric-sql/pglite';
import { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';

export const engineVersion = '0.6';

/**
 * PGlite cannot open a folder from another minor version. For such a folder, the application installs that version
 * under an alias. The alias is in PGlite's npm scope, so nobody else can publish a package with that name.
 */
export async function findEngine(folder: string, version: string): Promise<typeof PGlite> {
  if (version === engineVersion) return PGlite;
  const alias = `@electric-sql/pglite-${version}`;
  try {
    return (await import(alias)).PGlite;
  } catch (error) {
    throw new RedError(
      'FOLDER_VERSION_MISMATCH',
      advise`The database in ${folder} was made with PGlite ${version}, which this release's PGlite ${engineVersion} cannot open. Nothing was changed. Run "npm install ${alias}@npm:@electric-sql/pglite@${version}", open it again, and copy it to a new folder with ${remedy.call('copyWarehouse')}.`,
      { details: { folder, version }, cause: error },
    );
  }
}
