import { describe, expect, test } from 'vitest';
import { canMirror, useSourceServer } from '../../mirror/test/support/source.js';
import { shell } from './shell.js';

const openSource = useSourceServer();

const shop = `
  create table users (id int primary key, "e-mail" text, password text);
  create table orders (id int primary key, buyer int references users, state text);
  create table log (line text);
  insert into users values (1, 'ann@example.com', 'secret'); insert into orders values (1, 1, 'new')`;

describe.runIf(canMirror)('red mirror', () => {
  test('catches up, shows its status, and is removed', async () => {
    const [{ red, done, json }, { url, name, run }] = [shell(), await openSource(shop)];
    expect((await done(`mirror ${url} --schema public --exclude users.password --once`)).stderr).toBe(
      [
        'public.log is left out. It has no primary key. Give it one.',
        'Run 1 loaded a snapshot of orders: 1 added.',
        'Run 2 loaded a snapshot of users: 1 added.',
        `The mirror "${name}" has caught up with 2 tables.`,
        'The source keeps WAL for it until it runs again, or until --remove.\n',
      ].join('\n'),
    );
    await run("update orders set state = 'paid'", "update orders set state = 'shipped'");
    await done(`mirror ${url} --once`);
    expect((await json('history orders 1')).map(({ row }) => row.state)).toEqual(['new', 'paid', 'shipped']);
    expect(await json('show users')).toEqual([{ id: 1, 'e-mail': 'ann@example.com' }]);
    expect((await done('status')).stdout).toMatch(
      new RegExp(`wal_kept.*\\n.*\\n${name} +up to date +no +\\d+ s +\\d+ MB`),
    );
    expect(await json(`mirror ${url} --status`)).toMatchObject([
      { mirror: name, tables: ['orders', 'users'] },
    ]);

    await run('alter table orders drop constraint orders_pkey, add primary key (state)');
    expect(await red(`mirror ${url} --once`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('MIRROR_BLOCKED'),
    });
    expect([(await red('status')).code, (await red(`mirror ${url} --status`)).code]).toEqual([3, 3]);
    await done(`mirror ${url} --remove`);
    expect(await run('select 1 from pg_replication_slots union all select 1 from pg_publication')).toEqual(
      [],
    );
    expect([(await red(`mirror ${url} --remove`)).code, (await red('status')).code]).toEqual([2, 0]);
  });

  test('runs until a signal, and then exits with 0', async () => {
    const [{ red, json }, { url, run }] = [shell(), await openSource(shop)];
    const stopping = new AbortController();
    let said = '';
    const ended = red(`mirror ${url}`, { signal: stopping.signal, onStderr: (text) => (said += text) });
    await expect.poll(() => said).toContain('Following orders, users.');
    await run("update orders set state = 'paid'");
    await expect.poll(() => json('show orders')).toMatchObject([{ state: 'paid' }]);
    stopping.abort();
    expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining('has stopped') });
  });

  test('prints definitions that a configuration can keep', async () => {
    const [{ done, json, write }, { url }] = [shell(), await openSource(shop)];
    const { stdout } = await done(
      `mirror ${url} --print --include users --exclude *.password --personal users.e-mail`,
    );
    expect(stdout).toBe(`import { defineTable } from '@red/core';

export const tables = {
  users: defineTable({
    name: 'users',
    key: [ 'id' ],
    businessTime: 'timestamp',
    columns: {
      id: 'integer',
      'e-mail': { type: 'text', personal: true, sensitive: true },
    },
  }),
};
`);
    write({
      'tables.ts': stdout,
      'red.config.ts': `import { defineWarehouse } from '@red/automation';
        import { tables } from './tables.js';
        const kept = Object.values(tables);
        export default defineWarehouse({ tables: kept, mirrors: { shop: { url: '${url}' } } });`,
    });
    expect((await done('run')).stderr).toContain('shop: public.users.password is left out.');
    await done(`mirror ${url} --once`);
    await done(`mirror ${url} --once --no-config`);
    expect(await json('show users')).toEqual([{ id: 1, 'e-mail': 'ann@example.com' }]);
  });
});
