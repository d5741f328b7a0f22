import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { readAt, trackTable, undoBatch, withBatch } from '@red/audit';
import { raw } from '@red/core/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onServer, onSqlAdapters, serverUrl } from '../../../test/support/adapters.js';
import { postgresBinaries } from '../../../test/support/local-postgres.js';
import { application, refusal } from './application.js';

const plain = 'create table app.orders (id int primary key, a text, b text)';
const partitioned = `${plain} partition by hash (id); create table app.part partition of app.orders for values with (modulus 1, remainder 0)`;

onSqlAdapters('altered tables', (open) => {
  async function start(definition = plain, options = { fields: false }) {
    const app = await application(
      await open(),
      `${definition}; insert into app.orders values (1, 'a0', 'b0')`,
    );
    await trackTable(app.db, app.orders, options);
    return app;
  }

  test.each([
    ['plain', plain],
    ['partitioned', partitioned],
  ])('random changes to a %s table neither lose nor shift a value', async (kind, definition) => {
    const app = await start(definition);
    // The model knows a column by a letter that no rename changes, and every value starts with it.
    let columns = [
      { name: 'a', letter: 'a' },
      { name: 'b', letter: 'b' },
    ];
    const points = [];
    const written = [];
    const steps = fc.sample(fc.tuple(fc.nat(4), fc.nat(), fc.constantFrom('a', 'b', 'c', 'd')), {
      seed: kind.length,
      numRuns: 24,
    });
    for (const [index, [choice, pick, name]] of steps.entries()) {
      const column = columns[pick % columns.length];
      const free = columns.every((each) => each.name !== name);
      const alter = (text) => app.run(`alter table app.orders ${text}`);
      if (choice === 0 && columns.length > 1) {
        await alter(`drop ${column.name}`);
        columns = columns.filter((each) => each !== column);
      } else if (choice === 1 && free) {
        await alter(`rename ${column.name} to ${name}`);
        column.name = name;
      } else if (choice === 2) await alter(`alter ${column.name} type ${pick % 2 ? 'varchar(40)' : 'text'}`);
      else if (free) {
        await alter(`add ${name} text`);
        columns.push({ name, letter: `n${index}_` });
      } else await trackTable(app.db, app.orders);

      const write = (mark) =>
        app.run(`update app.orders set ${columns.map((each) => `${each.name} = '${each.letter}${mark}'`)}`);
      await write(index);
      points.push({ index, instant: await app.now(), columns: [...columns] });
      written.push(...columns.map(({ letter }) => `"${letter}${index}"`));
      await write('later');
    }

    for (const point of points) {
      const values = columns.map((each) => [
        each.name,
        point.columns.includes(each) ? each.letter + point.index : null,
      ]);
      expect(await readAt(app.db, app.orders, point.instant)).toEqual([
        { id: 1, ...Object.fromEntries(values) },
      ]);
    }
    const history = String(await app.column('select to_jsonb(h) from history.orders as h'));
    expect(written.filter((value) => !history.includes(value))).toEqual([]);
  });

  test('columns that trade names, a widened key and a renamed table keep their history', async () => {
    const app = await start();
    const before = await app.now();
    await app.run("update app.orders set a = 'a1'");
    const between = await app.now();
    await app.run(`
      alter table app.orders rename a to c; alter table app.orders rename b to a; alter table app.orders rename c to b;
      alter table app.orders alter id type bigint; alter table app.orders rename to sales;
      update app.sales set a = 'b2'; insert into app.sales values (9007199254740993)`);
    expect(await readAt(app.db, `${app.schema}.sales`, before)).toEqual([{ id: '1', b: 'a0', a: 'b0' }]);
    expect(await readAt(app.db, `${app.schema}.sales`, between)).toEqual([{ id: '1', b: 'a1', a: 'b0' }]);
  });

  test("values that a column's new type cannot hold stay as text, and an old type can be dropped", async () => {
    const app = await start(
      "create type app.mark as enum ('b0'); create table app.orders (id int primary key, a text, b app.mark)",
    );
    const before = await app.now();
    await app.run(
      "update app.orders set a = '5'; alter table app.orders alter a type int using a::int, alter b type text; drop type app.mark",
    );
    const between = await app.now();
    await app.run('update app.orders set a = 6');
    expect(await readAt(app.db, app.orders, before)).toEqual([{ id: 1, a: 'a0', b: 'b0' }]);
    await app.run('update app.orders set a = 7');
    expect(await readAt(app.db, app.orders, between)).toEqual([{ id: 1, a: 5, b: 'b0' }]);
  });

  test('an undo leaves a later column alone, and refuses after a change of type', async () => {
    const app = await start();
    const write = (text) => withBatch(app.db, {}, (tx) => tx.script(raw(app.named(text))));
    await app.run("insert into app.orders values (2, 'x', 'y')");
    const first = await write(
      "update app.orders set a = 'a1' where id = 1; delete from app.orders where id = 2",
    );
    await app.run('alter table app.orders add stock int not null default 3');
    await undoBatch(app.db, first.id);
    expect(await app.at(await app.now())).toEqual(['1:a0:b0:3', '2:x:y:3']);

    const second = await write('update app.orders set stock = 4');
    await app.run('alter table app.orders alter stock type bigint using stock * 100');
    await expect(undoBatch(app.db, second.id)).rejects.toMatchObject(
      refusal('UNDO_CONFLICT', { column: 'stock' }),
    );
  });

  test('under another primary key writes go on, and the readable history starts again', async () => {
    const app = await start();
    const before = await app.now();
    await app.run("alter table app.orders drop id; update app.orders set b = 'b1'");
    await expect(app.at(before)).rejects.toMatchObject(refusal('NO_PRIMARY_KEY'));
    await app.run('alter table app.orders add primary key (a)');
    await trackTable(app.db, app.orders);
    const after = await app.now();
    await app.run('delete from app.orders');
    await expect(app.at(before)).rejects.toMatchObject(refusal('OUTSIDE_HISTORY'));
    expect(await app.at(after)).toEqual(['a0:b1']);
    expect(await app.column('select b from history.orders order by history_step')).toEqual(['b0', 'b1']);
  });

  test('Postgres refuses the changes that would break or bypass the triggers', async () => {
    const app = await start(plain, {});
    await expect(app.run('alter table app.orders drop update_by')).rejects.toThrow('depend');
    await app.run('create table app.parent (like app.orders) partition by range (id)');
    await expect(app.run('alter table app.parent attach partition app.orders default')).rejects.toThrow(
      'red_needs_no_parent',
    );
  });
});

onServer('a restored dump', (open) => {
  test('keeps values in their columns, although these are numbered anew', async () => {
    const app = await application(
      await open(),
      "create table app.orders (id int primary key, gone text, a text, b text); insert into app.orders values (1, 'g', 'a0', 'b0')",
    );
    await trackTable(app.db, app.orders, { fields: false });
    await app.run("alter table app.orders drop gone, add c text; update app.orders set c = 'c0'");
    const before = await app.now();
    await app.run("update app.orders set c = 'c1'");
    const between = await app.now();

    const schemas = [app.schema, app.db.schema('adm'), app.db.schema('history')];
    const program = (name) => join(postgresBinaries() ?? '', name);
    const dump = execFileSync(program('pg_dump'), [...schemas.map((name) => `--schema=${name}`), serverUrl]);
    await app.run(`drop schema ${schemas} cascade`);
    execFileSync(program('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', serverUrl], { input: dump });

    await app.run("update app.orders set a = 'a2', b = 'b2', c = 'c2'");
    expect(await app.at(before)).toEqual(['1:a0:b0:c0']);
    expect(await app.at(between)).toEqual(['1:a0:b0:c1']);
  });
});
