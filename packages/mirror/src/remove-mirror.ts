import { type Database, RedError, sql, transact } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { findMirror } from './follow/find-mirror.js';
import { checkCall, nameShape } from './mirror-options.js';
import type { MirrorRecord } from './model/mirror-record.js';
import type { MirrorName } from './model/mirror-settings.js';
import { dropPublication } from './source/publication.js';
import { dropSlot, lockMirror } from './source/slot.js';
import type { SourceConnection } from './source/source-connection.js';
import { withSource } from './source/with-source.js';
import { mirrorStoreOf, storedMirrors, withoutSlot } from './store/mirror-store.js';

/** What `removeMirror` did. */
export interface RemovedMirror {
  readonly mirror: string;
  /** The name of its slot and of its publication. */
  readonly slot: string;
  /** False if the URL leads to another server than the mirror followed. Slot and publication may then remain on that one. */
  readonly isSameServer: boolean;
}

/** Drops a mirror's slot and publication in the source. Its history stays, and a later `mirror` goes on after a gap. */
export async function removeMirror(
  db: Database,
  url: string,
  options: MirrorName & { readonly signal?: AbortSignal | undefined } = {},
): Promise<RemovedMirror> {
  checkCall(db, url);
  const schema = z.strictObject({ ...nameShape, signal: signalOption });
  const { name: given, schemas, signal } = checkInput(schema, options, 'The options of removeMirror');
  return withSource(url, signal, async (source, server) => {
    const { name, found } = await findMirror({ db, name: given, choices: { schemas } }, server);
    const { slot, system, database } = found?.setup ?? {};
    if (!found || slot === undefined) throw await notFound(db, source, name);
    await lockMirror(source, name, slot);
    await release(db, source, found);
    return { mirror: name, slot, isSameServer: system === server.system && database === server.database };
  });
}

/** Removes a mirror unless its first snapshot has been committed after all. */
export function removeUnstarted(db: Database, url: string, name: string): Promise<void> {
  return withSource(url, undefined, async (source) => {
    const slot = (await storedMirrors(db)).find((each) => each.name === name)?.setup.slot;
    if (slot === undefined) return;
    await lockMirror(source, name, slot);
    const record = (await storedMirrors(db)).find((each) => each.name === name);
    if (record && record.time === undefined) await release(db, source, record);
  });
}

/** The warehouse forgets the slot last, so that the call can be repeated after a failure. */
async function release(db: Database, source: SourceConnection, { name, setup }: MirrorRecord): Promise<void> {
  await dropSlot(source, setup.slot as string);
  await dropPublication(source, setup.slot as string);
  await transact(db, async (tx) => {
    const store = mirrorStoreOf(tx);
    const record = await store.takeTurn(name, setup);
    await store.update(record, withoutSlot(record));
  });
}

async function notFound(db: Database, source: SourceConnection, name: string): Promise<RedError> {
  const names = (await storedMirrors(db)).filter(({ setup }) => setup.slot).map((each) => `"${each.name}"`);
  const slots = await source.query(sql`
    select slot_name from pg_replication_slots where database = current_database() and slot_name ~ '^red_' and not active`);
  const commands = slots.map(
    ({ slot_name: slot }) => `SELECT pg_drop_replication_slot('${slot}'); DROP PUBLICATION ${slot};`,
  );
  return new RedError(
    'MIRROR_NOT_FOUND',
    `The warehouse has no mirror "${name}". Nothing was changed.` +
      (names.length > 0 ? ` It has ${names.join(', ')}.` : '') +
      (commands.length > 0
        ? ` The source has unused slots of RED. If their warehouse is gone, run: ${commands.join(' ')}`
        : ''),
  );
}
