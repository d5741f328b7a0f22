import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test/support/adapters.js';
import { unpackEmptyDatabase } from '../src/empty-database.js';
import { engineVersion } from '../src/find-engine.js';

test('each new folder gets a system identifier of its own, which Postgres accepts', async () => {
  const unpacked = [1, 2, 3].map(() => {
    const directory = join(scratchFolder(), 'postgres');
    unpackEmptyDatabase(directory, engineVersion);
    return readFileSync(join(directory, 'global', 'pg_control')).readUInt32LE();
  });
  const db = await openEmbedded(scratchFolder());
  const [{ id }] = await db.query(sql`select system_identifier & 4294967295 as id from pg_control_system()`);
  await db.close();
  // RED looks only at the lower half.
  expect(new Set([...unpacked, Number(id)]).size).toBe(4);
});
