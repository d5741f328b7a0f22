import { connect, defineTable } from '@red/core';
import { historise } from '@red/historisation';
import pg from 'pg';

// Prints how many rows were loaded, and whether RED has found pg-copy-streams.

async function main({ SERVER_URL: connectionString, PREFIX: prefix }) {
  const pool = new pg.Pool({ connectionString });
  let usedCopy = false;
  pool.on('connect', (client) => {
    client.connection.on('copyInResponse', () => {
      usedCopy = true;
    });
  });
  const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer' } });
  const rows = Array.from({ length: 2000 }, (_, id) => ({ id }));
  const { counts } = await historise(await connect(pool, { prefix }), item, rows);
  console.log(counts.added, usedCopy);
  await pool.end();
}

main(process.env);
