import { type Database, migrate, type Table } from '@red/core';
import { checkInput } from '@red/core/internal';
import type { StoredTable } from '@red/historisation';
import { checkTable, findErasedSubjects, keyDomainOf, storageOf } from '@red/historisation/internal';
import { openKeyEraser } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { gdprFormat } from '../settings/gdpr-format.js';
import { encodeSubjects, type SubjectKeys } from '../subjects.js';
import { erasureRun } from './erasure-run.js';
import { heldKeys } from './holds.js';

/** Lets later deliveries bring these subjects again, under their old numbers. Gives how many were in the ledger. */
export async function liftErasure<T extends Table>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
  options: { readonly user?: string | undefined } = {},
): Promise<number> {
  checkTable(table);
  const { user } = checkInput(
    z.strictObject({ user: z.string().optional() }),
    options,
    'The options of liftErasure',
  );
  await migrate(db, gdprFormat);
  return erasureRun(db, { kind: 'erasure-lifted', table: table.name, user }, async (tx, scope, run) => {
    const root = scope.tables[0] as StoredTable;
    const eraser = await openKeyEraser(tx, keyDomainOf(root.name));
    const found = [...(await findErasedSubjects(tx, root.name, encodeSubjects(table, root, keys)))];
    // Anonymised rows still hold the pseudonym.
    const names = new Map(found.map(([key, { bsk, pseudonym }]) => [bsk, [key, pseudonym as string]]));
    if (names.size > 0) await eraser.rename(names);
    storageOf(tx).ledger.lift(root.name, [...names.keys()]);
    await heldKeys(tx, 'store');
    run.count(root.name, { lifted: names.size });
    return names.size;
  });
}
