import { randomBytes } from 'node:crypto';
import { words } from '@red/connectors/internal';
import { invalidOptions } from '@red/core/internal';
import { mergeChoices, refuseUnknownNames } from '../model/choices.js';
import { withSources } from '../model/lineage.js';
import { blocked } from '../model/mirror-errors.js';
import type { Choices, MirrorRecord } from '../model/mirror-record.js';
import { isSame, type SourceTable } from '../model/source-table.js';
import type { Server } from '../source/inspect-server.js';
import { readSchemaNames, readSourceTables } from '../source/read-source-tables.js';
import type { SourceConnection } from '../source/source-connection.js';
import { storedMirrors } from '../store/mirror-store.js';
import type { MirrorRequest } from './mirror-run.js';

type Wanted = Pick<MirrorRequest, 'db' | 'name' | 'choices' | 'reset'>;

/** The stored mirror that a call means, if there is one, and otherwise the name for a new one. */
export async function findMirror(
  { db, name, choices }: Wanted,
  server: Server,
): Promise<{ name: string; found?: MirrorRecord | undefined }> {
  const all = await storedMirrors(db);
  if (name !== undefined) return { name, found: all.find((each) => each.name === name) };
  const { schemas } = choices;
  const ofSystem = all.filter(
    ({ setup }) => setup.database === server.database && setup.system === server.system,
  );
  const ofDatabase =
    ofSystem.length > 0 ? ofSystem : all.filter(({ setup }) => setup.database === server.database);
  const [only] = ofDatabase.length === 1 ? ofDatabase : [];
  const overlaps = (other: readonly string[] | undefined): boolean =>
    !schemas || !other || schemas.some((schema) => other.includes(schema));
  const found =
    ofDatabase.find(({ setup }) => isSame(setup.choices.schemas?.toSorted(), schemas?.toSorted())) ??
    (only && overlaps(only.setup.choices.schemas) ? only : undefined);
  if (found) return { name: found.name, found };
  if (!schemas && ofDatabase.length > 1)
    throw invalidOptions(
      `This database has the mirrors ${ofDatabase.map((each) => `"${each.name}"`).join(', ')}. Give the name of one`,
    );
  const isFree = !all.some((each) => each.name === server.database);
  return findMirror(
    { db, choices, name: isFree ? server.database : [server.database, ...(schemas ?? [])].join('.') },
    server,
  );
}

/** The mirror with this call's choices, which are checked against the source's tables. It stores nothing. */
export async function proposeMirror(
  wanted: Wanted,
  control: SourceConnection,
  server: Server,
): Promise<Pick<MirrorRecord, 'name' | 'setup' | 'position'> & { sources: SourceTable[] }> {
  const { name, found } = await findMirror(wanted, server);
  const { system, database } = server;
  if (
    found?.setup.system !== undefined &&
    (found.setup.system !== system || found.setup.database !== database)
  )
    throw blocked(
      `The mirror "${name}" follows the database "${found.setup.database}" of another server, or of this one before an upgrade or a restore. ` +
        'If this URL is meant to take its place, remove the mirror and start it again. Otherwise use the option name for a second mirror',
    );
  const earlier = found?.setup ?? { choices: {} as Choices, tables: [], owned: [] };
  const slot = found?.setup.slot ?? `red_${words(name).slice(0, 40)}_${randomBytes(4).toString('hex')}`;
  const setup = {
    ...earlier,
    system,
    database,
    slot,
    choices: mergeChoices(
      wanted.reset ? { keptOut: earlier.choices.keptOut } : earlier.choices,
      wanted.choices,
    ),
  };

  const existing = await readSchemaNames(control);
  const missing = wanted.choices.schemas?.find(
    (schema) => !existing.includes(schema) && !earlier.choices.schemas?.includes(schema),
  );
  if (missing !== undefined)
    throw invalidOptions(
      `The database "${database}" has no schema ${JSON.stringify(missing)} that can be mirrored. It has: ${existing.sort().join(', ')}`,
    );
  const sources = await readSourceTables(control, server, setup);
  refuseUnknownNames(withSources(setup.tables, sources), wanted.choices, earlier.choices);
  return { name, setup, position: found?.position, sources };
}
