import { inferTable, postgres } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { raw } from '@red/core/internal';
import { historise, read } from '@red/historisation';
import { expect, test } from 'vitest';
import { onSqlAdapters, uniquePrefix } from '../../../test/support/adapters.js';

onSqlAdapters('inferTable on a Postgres table', (open) => {
  test('takes types, key and references from the catalogue, and not from the rows', async () => {
    const [db, schema] = [await open(), uniquePrefix()];
    await db.transaction((tx) =>
      tx.script(
        raw(`
          create schema ${schema}; set local search_path = ${schema};
          create domain zip as varchar(5);
          create table places (zip zip, country char(2), primary key (country, zip));
          create table people (name text, id bigint primary key, boss int references people, zip zip, country char(2),
            pay money, tags text[], bsk real, foreign key (zip, country) references places (zip, country));
          create view bosses as select name, id from people;
          insert into people (name, id, pay, tags) values ('10', 1, 1.5, '{a}')`),
      ),
    );
    const source = postgres(db, { table: [schema, 'people'] });
    const definition = await inferTable(source);
    expect(definition).toEqual({
      name: 'people',
      key: ['id'],
      columns: {
        ...{
          name: 'text',
          id: 'bigint',
          boss: { type: 'integer', references: 'people' },
          zip: 'text',
          country: 'text',
        },
        ...{ pay: 'numeric', tags: 'json', bsk_8: { type: 'double', from: 'bsk' } },
      },
      references: { people_zip_country_fkey: { table: 'places', columns: ['country', 'zip'] } },
    });
    const [warehouse, people] = [inMemory(), defineTable(definition)];
    await historise(warehouse, people, source);
    expect(await read(warehouse, people)).toMatchObject([{ name: '10', id: '1', pay: '1.50', tags: ['a'] }]);

    const columns = { name: 'text', id: 'bigint' };
    expect(await inferTable(postgres(db, { table: [schema, 'bosses'] }))).toEqual({
      name: 'bosses',
      key: ['id'],
      columns,
    });
    const some = postgres(db, { table: [schema, 'people'], columns: ['name', 'id'] });
    expect(await inferTable(some, { name: 'staff', key: ['NAME'] })).toEqual({
      name: 'staff',
      key: ['name'],
      columns,
    });
    await expect(inferTable(postgres(db, { table: [schema, 'nobody'] }))).rejects.toMatchObject({
      code: 'SOURCE_FAILED',
    });
  });
});
