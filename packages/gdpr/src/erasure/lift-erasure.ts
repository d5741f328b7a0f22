import type { Database } from '@red/core';
import { checkInput } from '@red/core/internal';
import {
  actorPseudonyms,
  actorsAmong,
  findErasedSubjects,
  keyDomainOf,
  namesOfKey,
  saveHeldKeys,
  storageOf,
} from '@red/historisation/internal';
import { openKeyEraser, setActors } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { encodeSubjects, type SubjectKeys } from '../subjects/subject-keys.js';
import { openSubjects, type SubjectTable } from '../subjects/subject-table.js';
import { erasureRun } from '../subjects/with-subjects.js';

const optionsSchema = z.strictObject({ user: z.string().optional() });

/** Lets later deliveries bring these subjects again, under their old numbers. Gives how many were in the ledger. */
export async function liftErasure<T extends SubjectTable>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
  options: { readonly user?: string | undefined } = {},
): Promise<number> {
  const { user } = checkInput(optionsSchema, options, 'The options of liftErasure');
  const name = await openSubjects(db, table);
  return erasureRun(db, { kind: 'erasure-lifted', table: name, user }, async (tx, scope, run) => {
    const [root] = scope.tables;
    const eraser = await openKeyEraser(tx, keyDomainOf(root.name));
    const found = [...(await findErasedSubjects(tx, root.name, encodeSubjects(table, root, keys)))];
    // The pseudonym stays as an alias, because anonymised rows still have it.
    const names = new Map(found.map(([key, { bsk, pseudonym }]) => [bsk, [key, pseudonym as string]]));
    if (names.size > 0) await eraser.rename(names);
    const users = found.flatMap(([key, erased]) => namesOfKey(root, erased, key));
    const pseudonymOf = await actorPseudonyms(
      tx,
      scope.definitions,
      users.map(({ subject }) => subject),
    );
    await setActors(tx, actorsAmong(users, pseudonymOf), 'lifted');
    storageOf(tx).ledger.lift(root.name, [...names.keys()]);
    await saveHeldKeys(tx);
    run.count(root.name, { lifted: names.size });
    return names.size;
  });
}
