import { connect, sql } from '@red/core';
import { lockKey } from '@red/core/internal';
import {
  codeCategory,
  defineReversal,
  finishRun,
  getRun,
  recordUnmatched,
  reverseRun,
  startRun,
  withRun,
} from '@red/registry';
import { expect, it, onTestFinished, vi } from 'vitest';
import { onServer, ownerUrl } from '../../../test/support/adapters.js';
import { blocksSomebody } from '../../../test/support/blocks-somebody.js';

onServer('concurrent work', (open) => {
  it('refuses a dependant that finishes while its base is being reversed', async () => {
    const db = await open();
    const base = await withRun(db, { kind: 'load' }, () => {});
    const dependant = await startRun(db, { kind: 'load', dependsOn: [base.group] });
    let finishing: Promise<unknown> | undefined;
    defineReversal(db, 'load', {
      reverse: async (tx) => {
        finishing = db.transaction((other) => finishRun(other, dependant)).catch((error) => error);
        await blocksSomebody(tx);
      },
    });
    await reverseRun(db, base.id);
    expect(await finishing).toMatchObject({ code: 'DEPENDENCY_MISSING' });
  });

  it('takes in a dependant that commits while the reversal waits, and lets go of its locks to wait for more', async () => {
    const db = await open();
    defineReversal(db, 'load', { locks: (run) => [run.table], reverse: async () => {} });
    const base = await withRun(db, { kind: 'load', table: 'b' }, () => {});
    const dependant = await startRun(db, { kind: 'load', table: 'a', dependsOn: [base.group] });
    let reversing: Promise<unknown> | undefined;
    await db.transaction(async (nextLoad) => {
      await nextLoad.lock('a');
      await db.transaction(async (tx) => {
        await finishRun(tx, dependant);
        reversing = reverseRun(db, base.id, { cascade: true });
        await blocksSomebody(tx);
      });
      await blocksSomebody(nextLoad);
      const free = await nextLoad.query(
        sql`select pg_try_advisory_xact_lock(${lockKey(db, 'b')}::bigint) as free`,
      );
      expect(free).toEqual([{ free: 't' }]);
    });
    expect(await reversing).toMatchObject({ reversed: [dependant.id, base.id] });
  });

  it('reverses a run once when several ask at the same time', async () => {
    const db = await open();
    const reverse = vi.fn(async () => {});
    defineReversal(db, 'load', { reverse });
    const { id } = await withRun(db, { kind: 'load' }, () => {});
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => reverseRun(db, id)));
    expect(results.filter(({ reason }) => reason?.code === 'ALREADY_REVERSED')).toHaveLength(3);
    expect(reverse).toHaveBeenCalledTimes(1);
    expect((await getRun(db, id)).status).toBe('reversed');
  });

  it('lets loads record the same unmatched values, and an editor match one, without waiting', async () => {
    const db = await open();
    const country = await codeCategory(db, { name: 'country', codes: ['DE'] });
    const record = (tx) =>
      recordUnmatched(
        tx,
        'country',
        undefined,
        undefined,
        new Map([
          ['a', 1],
          ['b', 1],
        ]),
      );
    await db.transaction(async (tx) => {
      await record(tx);
      await db.transaction(record);
      await country.match([{ value: 'a', code: 'DE' }]);
    });
    expect(await country.unmatched()).toMatchObject([{ value: 'b', occurrences: 2 }]);
  });

  it("sees another handle's change to codes at the next lookup", async () => {
    const db = await open();
    const country = await codeCategory(db, { name: 'country', codes: ['DE'] });
    expect(await country.translate('D')).toBeUndefined();
    const other = await connect(ownerUrl, { prefix: db.schema('adm').replace(/_adm$/, '') });
    onTestFinished(() => other.close());
    await (await codeCategory(other, 'country')).match([{ value: 'D', code: 'DE' }]);
    expect(await country.translate('D')).toBe('DE');
  });
});
