import { trackTable, undoBatch, withBatch } from '@red/audit';
import { raw } from '@red/core/internal';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { application } from './application.js';

onSqlAdapters('the undo of a batch that handed unique values over', (open) => {
  const set = (id, code) => `update app.orders set code = '${code}' where id = ${id};`;
  async function start() {
    const app = await application(
      await open(),
      `create table app.orders (id int primary key, code text not null, parent int references app.orders);
       create unique index on app.orders (lower(code));
       insert into app.orders values (1, 'a'), (2, 'b'), (3, 'c')`,
    );
    await trackTable(app.db, app.orders);
    const write = (text) => withBatch(app.db, {}, (tx) => tx.script(raw(app.named(text))));
    return { app, write, state: () => app.column('select o::text from app.orders o order by id') };
  }

  test('puts every row back: after a hand-over, a swap, and a chain through a new row', async () => {
    const { app, write, state } = await start();
    const before = await state();
    for (const [text, counts] of [
      [set(1, 'x') + set(2, 'A'), { updated: 2 }],
      [set(2, 'x') + set(1, 'b'), { updated: 2 }],
      [set(1, 'x') + set(2, 'a') + set(1, 'b'), { updated: 2 }],
      [
        `delete from app.orders where id = 3; ${set(2, 'c')} ${set(1, 'b')}
         insert into app.orders values (4, 'a'); update app.orders set parent = 4 where id = 1`,
        { deleted: 1, updated: 2, inserted: 1 },
      ],
    ]) {
      const undone = await undoBatch(app.db, (await write(text)).id);
      expect(undone.counts[app.orders]).toEqual({ deleted: 0, inserted: 0, ...counts });
      expect(await state()).toEqual(before);
    }
  });

  test('names the constraint, and no later batch, where another row has taken a value', async () => {
    const { app, write, state } = await start();
    const batch = await write(set(1, 'x') + set(2, 'a'));
    await app.run(set(3, 'b'));
    const before = await state();
    await expect(undoBatch(app.db, batch.id)).rejects.toMatchObject({
      code: 'UNDO_CONFLICT',
      message: expect.not.stringContaining('later batches'),
      details: { constraint: 'orders_lower_idx' },
    });
    expect(await state()).toEqual(before);
  });
});
