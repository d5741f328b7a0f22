import { type Database, type KeyOf, migrate, RedError, type Table } from '@red/core';
import { checkInput, defaultDomain, timestampToIso } from '@red/core/internal';
import { actingUser, withRestartableRun } from '@red/registry/internal';
import { withoutErasedKeys } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { noteOption } from '../model/option-schemas.js';
import { isSubject } from '../model/privacy/ledger-entries.js';
import { Entities } from '../model/records/entities.js';
import { type Fusion, noCounts } from '../model/records/records.js';
import { checkTable } from '../model/table/check-table.js';
import type { Given } from '../model/table/given.js';
import { tableLock } from '../model/table/stored-table.js';
import { hideRestricted } from '../privacy/holds/hide-restricted.js';
import { bsksOf } from '../read/build-query.js';
import { type ReadScope, scopeOf } from '../read/with-table.js';
import { registerReversals, runKinds } from '../reversal/reverse.js';
import { historyFormat } from '../store/postgres/history-format.js';

/** The keys that `fuse` joins into one entity, and why. */
export interface FusionRequest<T extends Table> {
  readonly keys: readonly Given<KeyOf<T>>[];
  /** The key that survives as the entity. */
  readonly into: Given<KeyOf<T>>;
  readonly reason: string;
  readonly author?: string | undefined;
}

/** Declares that several keys are one entity. It is a run that rewrites no history, and `reverse` undoes it. */
export async function fuse<T extends Table>(
  db: Database,
  table: T,
  request: FusionRequest<T>,
): Promise<{ id: number; group: number; knownAt: string }> {
  checkTable(table);
  const key = z.record(z.string(), z.unknown());
  const schema = z.strictObject({
    keys: z.array(key).min(1),
    into: key,
    reason: noteOption,
    author: noteOption.optional(),
  });
  const { keys, into, reason, ...given } = checkInput(schema, request, 'The fusion');
  const author = given.author ?? (await actingUser(db));
  await migrate(db, historyFormat);
  registerReversals(db);

  const labels = { kind: runKinds.fusion, table: table.name, dataset: table.dataset, user: author };
  const { id, group, value } = await withRestartableRun(db, labels, async (run, tx) => {
    await tx.lock(tableLock(table.name));
    const scope = await scopeOf(tx, table);
    const { lastStamp, restricted } = (await scope?.stores.control.state()) ?? {};
    if (!scope || !lastStamp) throw refused(`Table "${table.name}" was never loaded`);

    const { stores, storage, layout } = scope;
    const fusions = await planFusions(scope, keys, into);
    const stamp = await storage.clock.stamp([table.name], lastStamp);
    const date = layout.time.now();
    stores.fusions.add({ id: run.id, stamp }, fusions);
    stores.control.add(
      {
        run: run.id,
        group: run.group,
        domain: defaultDomain,
        date,
        stamp,
        ...(await withoutErasedKeys(tx, { author, reason })),
        mode: 'fusion',
        definitionVersion: layout.table.version,
        counts: noCounts,
        missing: 0,
        staged: false,
      },
      { keys: [], first: date, last: date },
    );
    if (restricted) await hideRestricted(tx);
    run.count(table.name, { fused: fusions.length });
    return timestampToIso(stamp);
  });
  return { id, group, knownAt: value as string };
}

async function planFusions(scope: ReadScope, keys: readonly object[], survivor: object): Promise<Fusion[]> {
  const [into, ...bsks] = await bsksOf(scope, [survivor, ...keys]);
  if (into === undefined) throw refused('The key to fuse into is unknown');
  const entities = new Entities(await scope.stores.fusions.list());
  for (const [index, bsk] of bsks.entries()) {
    if (bsk === undefined) throw refused(`Key ${index + 1} of the list is unknown`);
    if (entities.entityOf(bsk) !== bsk)
      throw refused(`Key ${index + 1} of the list is fused already; reverse that run first`);
    if (entities.entityOf(into) === bsk)
      throw refused(`Key ${index + 1} of the list would be fused into itself`);
  }
  const entries = await scope.storage.ledger.find(scope.layout.table.name, [into, ...(bsks as number[])]);
  if (entries.some(isSubject))
    throw refused('One of the keys is erased. If they are one person, erase the others too');
  return [...new Set(bsks as number[])].map((bsk) => ({ bsk, into }));
}

function refused(reason: string): RedError {
  return new RedError('INVALID_FUSION', `${reason}. Nothing was changed.`);
}
