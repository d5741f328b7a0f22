import { trackTable } from '@red/audit';
import { raw } from '@red/core/internal';
import { applyRetention, erase, exportSubject, linkTable, releaseHolds, setRetention } from '@red/gdpr';
import { historise } from '@red/historisation';
import { findRuns, runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import {
  application,
  customer,
  day,
  expectForgotten,
  order,
  subject,
  theirs,
  withCustomers,
} from './shop.js';

onSqlAdapters('the rule of a linked table', (open) => {
  async function withTickets() {
    const db = await withCustomers(open);
    const app = await application(
      db,
      'create table app.ticket (id int primary key, owner text, sale text, body text, seen timestamptz, data jsonb)',
    );
    const name = app.name('ticket');
    await trackTable(db, name);
    await app.run(
      `insert into app.ticket values (1, 'MARK-id', 'O1', 'MARK', now(), '["MARK"]'), (2, 'C2', null, 'two', null, null)`,
    );
    const link = (rule) => linkTable(db, name, { subject: customer, columns: ['owner'], ...rule });
    const rows = (list) => db.query(raw(`select ${list} from ${name} order by id`));
    return { db, name, link, rows };
  }

  test('is checked against its columns, and one erasure may bring its own replacements', async () => {
    const { db, name, link, rows } = await withTickets();
    for (const [rule, code, problem] of [
      [{ replace: { nowhere: 'x' } }, 'INVALID_OPTIONS', '"nowhere" takes no replacement'],
      [{ replace: { owner: 'x' } }, 'INVALID_OPTIONS', '"owner" takes no replacement'],
      [{ replace: { seen: 'never' } }, 'INVALID_VALUE', '"seen" is no timestamp'],
      [{ personal: ['body'], notPersonal: ['body'] }, 'INVALID_OPTIONS', 'both personal and notPersonal'],
      [{ columns: ['owner', 'sale'] }, 'INVALID_OPTIONS', 'the key of "customer" has 1'],
    ])
      await expect(link(rule)).rejects.toMatchObject({ code, message: expect.stringContaining(problem) });

    await link({ columns: ['sale'] });
    await link({ personal: ['body'] });
    const [{ id: run }] = await findRuns(db, { kind: 'protection change' });
    expect(JSON.stringify(await runLog(db, { run }))).toContain('has lost its link through sale');

    const replace = { body: null, seen: new Date('2000-01-01T00:00:00Z'), data: { gone: true } };
    await erase(db, customer, subject, { tables: { [name]: { replace } } });
    expect(await rows('owner, body, extract(epoch from seen)::int as seen, data')).toEqual([
      { owner: null, body: null, seen: '946684800', data: '{"gone": true}' },
      { owner: 'C2', body: 'two', seen: null, data: null },
    ]);
    await expectForgotten(db);
  });

  test('exports the rows of each of its links, and its own legal hold spares them from retention', async () => {
    const { db, name, link, rows } = await withTickets();
    await historise(db, order, [theirs], day(1));
    const held = { action: 'delete', holdUntil: '2999-01-01' };
    await link(held);
    await link({ ...held, subject: order, columns: ['sale'] });
    const { tracked } = await exportSubject(db, customer, subject);
    expect(Object.values(tracked)).toMatchObject([{ rows: [{ id: 1 }] }]);
    expect(await exportSubject(db, customer, subject, { format: 'csv' })).toMatch(
      new RegExp(`^${name},row,.*,body,MARK\r$`, 'm'),
    );

    const { id } = await erase(db, customer, subject);
    await setRetention(db, { table: name, liveDays: 0 });
    await expect.poll(() => applyRetention(db).then(() => rows('body'))).toEqual([{ body: 'MARK' }]);
    await releaseHolds(db, id);
    await expectForgotten(db);
  });
});
