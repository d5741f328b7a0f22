import { applyTable, rejects } from '@red/historisation';
import { describe, expect, test } from 'vitest';
import { openMemory } from '../../../test/support/adapters.js';
import { canMirror, catchUp, rowsOf, tableOf, useSourceServer } from './support/source.js';

const openSource = useSourceServer();

describe.runIf(canMirror)("a mirrored table's checks", () => {
  test('follow a renamed column, and flag what they would hold', async () => {
    const db = await openMemory();
    const source = await openSource(
      "create table users (id int primary key, email text); insert into users values (1, 'a')",
    );
    await catchUp(db, source);
    const checks = [{ name: 'one_email', kind: 'unique', columns: ['email'], onFail: 'hold' }];
    await applyTable(db, { ...(await tableOf(db, 'users')), checks });

    await source.run("alter table users rename email to mail; insert into users values (2, 'a')");
    expect(await catchUp(db, source)).toMatchObject({ state: 'up to date' });
    expect(await rowsOf(db, 'users')).toHaveLength(2);
    expect(await rejects(db, await tableOf(db, 'users'))).toMatchObject([
      { code: 'FLAGGED', column: 'mail' },
    ]);
  });
});
