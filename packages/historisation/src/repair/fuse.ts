import { type Database, type KeyOf, migrate, RedError, type Table } from '@red/core';
import { checkInput, defaultDomain, timestampToIso } from '@red/core/internal';
import { commitRuns, failRun, finishRun, startRun } from '@red/registry';
import { withoutErasedKeys } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { Entities } from '../history/entities.js';
import { noteOption } from '../model/option-schemas.js';
import { isSubject } from '../model/privacy/ledger-entries.js';
import { type Fusion, noCounts } from '../model/records/records.js';
import { checkTable } from '../model/table/check-table.js';
import type { Given } from '../model/table/given.js';
import { tableLock } from '../model/table/stored-table.js';
import { hideRestricted } from '../privacy/holds/hide-restricted.js';
import { bsksOf } from '../read/build-query.js';
import { type ReadScope, scopeOf } from '../read/with-table.js';
import { registerReversals, runKinds } from '../reversal/reverse.js';
import { historyFormat } from '../store/postgres/history-format.js';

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
  const { keys, into, reason, author } = checkInput(schema, request, 'The fusion');
  await migrate(db, historyFormat);
  registerReversals(db);

  const run = await startRun(db, {
    kind: runKinds.fusion,
    table: table.name,
    dataset: table.dataset,
    user: author,
  });
  try {
    return await commitRuns(
      db,
      [run],
      async (tx) => {
        await tx.lock(tableLock(table.name));
        const scope = await scopeOf(tx, table);
        const { lastStamp: last, restricted } = (await scope?.stores.control.state()) ?? {};
        if (!scope || !last) throw refused(`Table "${table.name}" was never loaded`);

        const { stores, storage, layout } = scope;
        const fusions = await planFusions(scope, keys, into);
        const stamp = await storage.clock.stamp([table.name], last);
        const date = layout.time.now();
        stores.fusions.add({ id: run.id, stamp }, fusions);
        const described = {
          run: run.id,
          group: run.group,
          domain: defaultDomain,
          date,
          stamp,
          ...(await withoutErasedKeys(tx, { author, reason })),
        };
        stores.control.add(
          {
            ...described,
            mode: 'fusion',
            definitionVersion: layout.table.version,
            counts: noCounts,
            missing: 0,
            staged: false,
          },
          { keys: [], first: date, last: date },
        );
        if (restricted) await hideRestricted(tx);
        await finishRun(tx, run, { counts: { [table.name]: { fused: fusions.length } } });
        return { ...run, knownAt: timestampToIso(stamp) };
      },
      { restartable: true },
    );
  } catch (error) {
    await failRun(db, run, error);
    throw error;
  }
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
  const lines = await scope.storage.ledger.find(scope.layout.table.name, [into, ...(bsks as number[])]);
  if (lines.some(isSubject))
    throw refused('One of the keys is erased. If they are one person, erase the others too');
  return [...new Set(bsks as number[])].map((bsk) => ({ bsk, into }));
}

function refused(reason: string): RedError {
  return new RedError('INVALID_FUSION', `${reason}. Nothing was changed.`);
}
