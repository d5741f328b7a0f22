import { identifier, migrate, transact } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { takenOver } from '../model/mirror-errors.js';
import { type MirrorRecord, publicationOf } from '../model/mirror-record.js';
import { planTables } from '../model/plan-tables.js';
import { isSame, labelOf } from '../model/source-table.js';
import { inspectServer, minVersion, refuseProblems, serverProblems } from '../source/inspect-server.js';
import { publicationOptions, readPublication } from '../source/publication.js';
import { lockMirror, readSlot } from '../source/slot.js';
import { raiseSlots } from '../source/snapshot.js';
import type { SourceConnection } from '../source/source-connection.js';
import { mirrorFormat } from '../store/mirror-format.js';
import { mirrorStoreOf } from '../store/mirror-store.js';
import { chooseTables, withRowsOnly } from './choose-tables.js';
import { proposeMirror } from './find-mirror.js';
import { type MirrorRequest, type MirrorRun, save } from './mirror-run.js';

/**
 * Checks the source, and names all that it lacks before anything is changed. Then it takes the mirror's turn.
 * `earlier` is the mirror as this call had it before a failure.
 */
export async function startMirror(
  request: MirrorRequest,
  control: SourceConnection,
  earlier: MirrorRecord | undefined,
): Promise<MirrorRun> {
  const { db, url, signal } = request;
  const server = await inspectServer(control);
  const problems = await serverProblems(url, server, signal);
  if (server.version < minVersion || server.isStandby) refuseProblems(server, problems);

  const { name, setup, position, sources } = await proposeMirror(
    { ...request, name: earlier?.name ?? request.name, reset: request.reset && !earlier },
    control,
    server,
  );
  if (earlier && earlier.setup.slot !== setup.slot) throw takenOver(name);
  const slot = setup.slot as string;
  const publicationName = publicationOf(setup) as string;
  const publication = await readPublication(control, publicationName);
  const quoted = withLiterals(identifier(publicationName));
  if (publication?.isComplete === false)
    problems.push(
      `The publication leaves changes out. Run ALTER PUBLICATION ${quoted} SET (${publicationOptions})`,
    );
  if (!publication && setup.choices.publication !== undefined)
    problems.push(
      `It lacks the publication. Run CREATE PUBLICATION ${quoted} FOR TABLE … WITH (${publicationOptions})`,
    );
  else if (!publication && !server.mayPublish)
    problems.push(
      `The login may not make a publication. Run GRANT CREATE ON DATABASE ${server.quotedDatabase} TO ${server.role}`,
    );
  if (server.freeSlots < 2 && !(await readSlot(control, slot))) problems.push(raiseSlots);
  const isNew = position === undefined;
  const chosen = await chooseTables(
    request,
    { name, setup },
    isNew ? sources : setup.tables.map(({ source }) => source),
  );
  for (const { source, leftOut } of isNew ? chosen.tables : [])
    if (leftOut?.needsAttention && !source.unfit)
      problems.push(`Table ${labelOf(source)}: ${leftOut.reason}`);
  refuseProblems(server, problems);
  // This throws for options or definitions that do not fit the tables, which then are not remembered.
  planTables(isNew ? chosen.tables : withRowsOnly(chosen), setup.tables, chosen);

  await migrate(db, mirrorFormat);
  await lockMirror(control, name, slot);
  const record = await transact(db, (tx) => mirrorStoreOf(tx).takeTurn(name, setup));
  const run: MirrorRun = { ...request, control, server, record, definitions: new Map() };
  // Another process may have stored more since the setup was read.
  const { system, database, choices } = setup;
  const next = { ...record.setup, system, database, choices, slot: record.setup.slot ?? slot };
  if (next.slot !== slot) await lockMirror(control, name, next.slot);
  if (!isSame(next, record.setup)) await save(run, { setup: next });
  return run;
}
