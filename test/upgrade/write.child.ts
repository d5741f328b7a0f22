import { join } from 'node:path';
import { apply, defineWarehouse } from '@red/automation';
import { connect } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { ask, recordQuestions, rowQuestions, sqlQuestions } from './questions.js';
import { roles, run, writeStory } from './story.js';

// Runs under the release. It writes a warehouse at the URL, or without one in the folder, and prints the answers.

const { url, folder, distributed, empty } = JSON.parse(process.argv[2]);
const db = await (url ? connect(url) : openEmbedded(join(folder, 'warehouse')));
if (!url) for (const role of Object.values(roles)) await run(db, `create role ${role}`);

if (empty) {
  await apply(db, defineWarehouse({ tables: [] }));
  console.log('{}');
} else {
  const facts = await writeStory(db, { folder, distributed });
  const answers = {
    sql: await ask(sqlQuestions(db)),
    rows: await ask(rowQuestions(db, facts, distributed)),
    records: await ask(recordQuestions(db, facts, distributed)),
  };
  console.log(JSON.stringify({ facts, answers }));
}
await db.close();
