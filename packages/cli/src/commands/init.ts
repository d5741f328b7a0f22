import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { RedError } from '@red/core';
import { findConfig } from '../session/find-config.js';
import type { Session } from '../session/session.js';

const config = `// \`red\` brings the @red packages and zod with it. Install them here only to have types in your editor.
import { defineWarehouse } from '@red/automation';
import { defineTable } from '@red/core';

const sample = defineTable({
  name: 'sample',
  key: ['id'],
  columns: {
    id: 'text',
    name: { type: 'text', personal: true },
    region: 'text',
    balance: { type: 'numeric', sensitive: true },
  },
  rowsBy: ['region'],
});

export default defineWarehouse({
  tables: [sample],
  sources: {
    // Each file in the folder is loaded once, for the date in its name.
    customers: { table: sample, folder: 'landing/customers' },
  },
});
`;

const project = {
  'red.config.ts': config,
  'landing/customers/customers_2026-03-01.csv':
    'id,name,region,balance\nC1,Alder Books,North,120.00\nC2,Linden Bakery,West,75.50\n',
  'landing/customers/customers_2026-03-02.csv':
    'id,name,region,balance\nC1,Alder Books,North,480.00\nC2,Linden Bakery,West,75.50\nC3,Rowan Cycles,North,0.00\n',
};

const nextSteps = `
Next:
  red run                      create the tables and load the files
  red show sample              today's rows
  red history sample C1        one customer over time
  red run --watch              load files as they arrive`;

export async function init(session: Session, _flags: object, folder: string = '.'): Promise<void> {
  const root = session.path(folder);
  // An existing landing folder is refused too, so that the samples do not end up among real deliveries.
  const taken = findConfig(undefined, root) ?? [join(root, 'landing/customers')].find(existsSync);
  if (taken)
    throw new RedError('ALREADY_EXISTS', `${taken} exists. Nothing was written. Name another folder.`);

  const ignores = existsSync(join(root, '.gitignore')) ? {} : { '.gitignore': '.red/\nlanding/\n' };
  for (const [name, text] of Object.entries({ ...project, ...ignores })) {
    await mkdir(dirname(join(root, name)), { recursive: true });
    await writeFile(join(root, name), text, { flag: 'wx' });
    session.output.say(`Wrote ${join(folder, name)}`);
  }
  session.output.say(folder === '.' ? nextSteps : nextSteps.replace('Next:', `Next, in ${folder}:`));
}
