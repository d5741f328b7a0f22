import { trackedNames } from '@red/audit/internal';
import { RedError, type SqlDatabase, type SqlTransaction } from '@red/core';
import { findPostgis, type Layer, millisecondsOfTimestamp } from '@red/core/internal';
import { storageOf } from '@red/historisation/internal';
import { lapsedGrants } from '@red/security-views/internal';
import { refuseShards, refuseUnknownObjects, usedFormats, usersOfPostgis } from './copy-checks.js';
import { installedLayers, objectNames } from './own-objects.js';
import { type Privilege, readPrivileges } from './privileges.js';
import { type SourceTable, sourceTables } from './read-rows.js';
import { readStructure, type Structure } from './read-structure.js';
import { schemaRenamer } from './rename-schemas.js';

/** Everything that a copy needs to know about its source, except the rows. */
export interface SourceInfo {
  readonly formats: readonly string[];
  readonly layers: readonly Layer[];
  readonly structure: Structure;
  readonly tables: readonly SourceTable[];
  /** Their objects already have the target's schema names. */
  readonly privileges: readonly Privilege[];
  readonly geometries: readonly string[];
  readonly tracked: readonly string[];
  readonly lapsed: readonly number[];
  /** The source's technical time, in milliseconds. No `knownAt` that it has given out is later. */
  readonly time: number;
  /** Turns SQL for the source into SQL for the target. */
  rename(statement: string): string;
}

export async function inspectSource(tx: SqlTransaction, target: SqlDatabase): Promise<SourceInfo> {
  const { db } = tx;
  const formats = await usedFormats(tx);
  if (formats.length === 0) {
    throw new RedError(
      'SOURCE_EMPTY',
      'The source holds no warehouse. Nothing was changed. Check its folder or URL, and its prefix.',
    );
  }
  const layers = await installedLayers(db, tx);
  const schemas = layers.filter((layer) => layer !== 'history').map(db.schema);
  await refuseShards(tx, schemas);
  await refuseUnknownObjects(tx, schemas);

  const renamed = new Map(layers.map((layer) => [db.schema(layer), target.schema(layer)]));
  const rename =
    db.schema('adm') === target.schema('adm')
      ? (statement: string): string => statement
      : schemaRenamer(renamed, await objectNames(tx, [...renamed.keys()]));
  const privileges = (await readPrivileges(tx, schemas)).map(({ object, ...privilege }) => ({
    ...privilege,
    object: renamed.get(object) ?? rename(object),
  }));
  const tracked = formats.includes('audit') ? await trackedNames(tx) : [];
  // This puts PostGIS on the search path, so the DDL omits its schema, which may differ in the target.
  await findPostgis(tx);
  return {
    formats,
    layers,
    structure: await readStructure(tx, schemas),
    tables: await sourceTables(tx, schemas),
    privileges,
    geometries: await usersOfPostgis(tx, schemas),
    tracked,
    lapsed: await lapsedGrants(tx),
    time: millisecondsOfTimestamp((await storageOf(tx).clock.settled()).now),
    rename,
  };
}
