import { raw } from '@red/core/internal';
import { expect, onTestFinished, test } from 'vitest';
import { openSharedEmbedded } from '../../../test/support/adapters.js';
import { shell } from './shell.js';

// A shared server's other transactions would hold up a rewrite of its catalog.
test('red erase --rewrite rewrites the tables of an erasure that ran earlier without it', async () => {
  const database = await openSharedEmbedded();
  onTestFinished(() => database.close());
  const { done, json } = shell({ 'a.csv': 'id,name\n1,Ann\n2,Bob\n' }, { database });
  await done('load a.csv --table t --key id --personal name');
  const { relations } = await json('erase t 1 --yes');
  const names = relations
    .filter(({ schema }) => schema !== 'pg_catalog')
    .map(({ schema, name }) => `${schema}.${name}`);
  const files = () =>
    Promise.all(
      names.map(
        async (name) => (await database.query(raw(`select pg_relation_filenode('${name}') as file`)))[0].file,
      ),
    );
  const before = await files();
  await done('erase t 1 --yes --rewrite');
  expect(names).toContain(`${database.schema('psa')}.t`);
  expect((await files()).filter((file) => before.includes(file))).toEqual([]);
});
