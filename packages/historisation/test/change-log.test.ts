import { jsonLines } from '@red/connectors';
import { defineTable, transact } from '@red/core';
import {
  historise,
  rejects,
  replayRejects,
  reverse,
  storedTables,
  verify,
  versions,
} from '@red/historisation';
import { runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { withSizes } from '../../../test/support/sizes.js';
import { runLoads } from '../src/load/load.js';
import { planLoad } from '../src/load/plan/load-plan.js';
import { storageOf } from '../src/store/storage-of.js';
import { counts, failure } from './support/deliveries.js';

const definition = {
  name: 'orders',
  key: ['id'],
  businessTime: 'timestamp',
  columns: { id: 'integer', state: 'text', total: 'integer' },
};
const order = defineTable(definition);

const at = (second) => `2026-03-01T00:00:0${second}.000000Z`;
const changeLog = { dateColumn: 'time', sequenceColumn: 'place', deleted: { column: 'gone', value: 'true' } };
const log = (...events) => Object.assign(events, { changeLog });
const event = (second, id, fields, place = 0) => ({ id, ...fields, time: at(second), place: String(place) });
const fresh = { state: 'new', total: '1' };

async function withOrders(open) {
  const db = await open();
  await historise(
    db,
    order,
    [1, 2, 3].map((id) => ({ id, ...fresh })),
    { businessDate: at(0) },
  );
  return db;
}

async function statesOf(db, id) {
  const second = (time) => (time.startsWith('9999') ? '' : new Date(time).getUTCSeconds());
  return (await versions(db, order, { id })).map(
    ({ row, from, to }) => `${row.state} ${row.total} [${second(from)},${second(to)})`,
  );
}

onEveryAdapter('a change log', (open) => {
  test('is a partial delta without any options, and its events can come again', async () => {
    const db = await withOrders(open);
    const events = log(
      event(1, 1, { state: 'paid' }),
      event(2, 1, { state: 'sent' }, 10),
      event(2, 1, { state: 'packed', total: '2' }, 9),
      event(2, 2, { gone: 'true' }, 11),
    );
    await historise(db, order, log(...events, ...events));
    const again = await historise(db, order, events);
    expect(again.counts).toEqual(counts({ read: 4, unchanged: 4 }));
    await historise(db, order, log(events[2]));
    expect(await statesOf(db, 1)).toEqual(['new 1 [0,1)', 'paid 1 [1,2)', 'sent 2 [2,)']);
    expect(await statesOf(db, 2)).toEqual(['new 1 [0,2)']);
  });

  test('needs no deletion and no event, and refuses options that contradict it', async () => {
    const db = await withOrders(open);
    for (const unknownColumns of ['refuse', 'ignore', 'add']) {
      expect((await historise(db, order, log(), { unknownColumns })).counts).toEqual(counts({}));
      const extra = unknownColumns === 'refuse' ? {} : { note: 'x' };
      await historise(db, order, log(event(1, 1, { state: 'paid', ...extra })), { unknownColumns });
    }
    await historise(db, order, log(), { mode: 'delta', ...changeLog });
    for (const options of [
      { mode: 'full' },
      { partial: false },
      { dateColumn: 'other' },
      { deleted: { column: 'gone', value: 'D' } },
    ]) {
      const error = await failure(historise(db, order, log(), options));
      expect(error.message).toContain(`Leave out "${Object.keys(options)[0]}"`);
    }
  });

  test.each([1, 100])('rejects only its bad events, in batches of %i and in a replay', async (size) => {
    const db = await withOrders(open);
    const run = await withSizes({ feedWriteBatch: size, recordsPerTurn: size }, () =>
      historise(
        db,
        order,
        log(
          event(1, 1, { state: 'paid' }),
          event(2, 1, { total: 'two' }),
          event(3, 1, { total: 'three' }),
          event(4, 1, { state: 'lost' }),
          event(4, 1, { state: 'found' }),
          event(5, 1, { state: 'sent' }),
        ),
        { force: true },
      ),
    );
    expect(run.counts).toEqual(counts({ read: 6, changed: 2, rejected: 4 }));
    expect((await rejects(db, order)).map(({ code }) => code)).not.toContain('KEY_REJECTED');
    const fix = (fields) => (fields.total === 'two' ? { ...fields, total: '2' } : fields);
    const replay = await replayRejects(db, order, { run: run.id, fix });
    expect(replay.counts).toEqual(counts({ read: 4, changed: 1, rejected: 3 }));
    expect(await statesOf(db, 1)).toEqual(['new 1 [0,1)', 'paid 1 [1,2)', 'paid 2 [2,5)', 'sent 2 [5,)']);
  });

  test('has all its staged events removed once they expire', async () => {
    const db = await open();
    const table = defineTable({ ...definition, stagingDays: 0 });
    await historise(db, table, log(event(1, 1, fresh), event(1, 2, fresh), event(2, 1, { state: 'paid' })));
    // In a file, the lines go beyond the number of events.
    const file = jsonLines(Buffer.from(`\n\n${JSON.stringify(event(2, 2, { state: 'paid' }))}\n`));
    await historise(db, table, Object.assign(file, { changeLog }));
    const last = await historise(db, table, log(event(3, 1, { state: 'sent' })));
    const [stored] = await storedTables(db);
    const staged = await transact(db, (tx) => storageOf(tx).table(stored).staging.find({}));
    expect(staged.map(({ run }) => run)).toEqual([last.id]);
  });

  test('that is never held can end every key for which it has no event', async () => {
    const db = await withOrders(open);
    const truncate = async (second, events) => {
      const plan = planLoad(order, events, { businessDate: at(second) });
      return (await runLoads(db, [{ ...plan, endsMissing: true, neverHeld: true }], undefined))[0];
    };
    const first = await truncate(
      1,
      log(event(1, 1, { state: 'back', total: '1' }), event(1, 4, { total: 'x' })),
    );
    expect(first.counts).toEqual(counts({ read: 2, changed: 1, deleted: 2, rejected: 1 }));
    const second = await truncate(2, log());
    expect(second.counts).toEqual(counts({ deleted: 1 }));
    expect(await statesOf(db, 1)).toEqual(['new 1 [0,1)', 'back 1 [1,2)']);
    expect(await statesOf(db, 2)).toEqual(['new 1 [0,1)']);
    expect((await runLog(db, { run: first.id })).map(({ code }) => code)).not.toContain('DELIVERY_FORCED');
    await reverse(db, first.id);
    expect(await statesOf(db, 1)).toEqual(['new 1 [0,2)']);
    expect((await verify(db)).problems).toEqual([]);
  });
});
