import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { serverUrl } from './support/adapters.js';
import { root } from './support/child-process.js';
import { administer, postgresTool, schemaDump } from './support/databases.js';
import { postgresBinaries } from './support/local-postgres.js';
import { fillWarehouse, trackTickets } from './support/whole-warehouse.js';

describe.runIf(serverUrl && postgresBinaries())('the stored format', () => {
  test('is what docs/reference/schema.sql shows; `npm run schema` writes that again', async ({ skip }) => {
    const server = administer();
    const [{ server_version: version }] = await server.run('show server_version');
    const versions = [version, await postgresTool('pg_dump', '--version')].map((text) => /\d+/.exec(text)[0]);
    skip(
      String(versions) !== '15,15',
      'other major versions of Postgres print the same objects in other words',
    );

    const [url, reader] = [await server.database(), await server.role()];
    const db = await server.open(url);
    await fillWarehouse(db, reader);
    await trackTickets(db);
    const dump = (await schemaDump(url))
      .replaceAll(reader, 'reader')
      // A tracked table's trigger function holds the OIDs of this very database.
      .replace(/(?:\d+-)?\d{5,}-\d+(?=[.'])/g, '<origin>')
      .replace(/'\d{5,}'(?=::regclass)/g, "'<oid>'");

    const heading =
      '-- The schema of a small warehouse that uses every feature. See stored-format.md; `npm run schema` writes it.';
    await expect(`${heading}\n\n${dump}\n`).toMatchFileSnapshot('../docs/reference/schema.sql');

    const page = readFileSync(join(root, 'docs/reference/stored-format.md'), 'utf8');
    const shared = [...dump.matchAll(/^CREATE TABLE adm\.(?!keys_)(\w+)/gm)].map(([, name]) => name);
    expect(shared.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
  });
});
