import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { citusUrl, ownDatabase, serverUrl } from './support/adapters.js';
import { root, runNode } from './support/child-process.js';

test.runIf(serverUrl && !citusUrl)("the manual's programs for ORMs print what the page says", async () => {
  const page = readFileSync(join(root, 'docs/guides/orms.md'), 'utf8');
  const programs = [...page.matchAll(/^```js\n(.*?)^```\n\n```text\n(.*?)^```/gms)];
  expect(programs).toHaveLength(3);
  // One process for all, since it takes seconds to start. Each program keeps its own names in a block.
  const imports = /^import (.*) from ('.*');$/gm;
  const asBlock = ([, code]) =>
    `{${code.replace(imports, (_, names, from) => `const ${names} = (await import(${from}))${names.startsWith('{') ? '' : '.default'};`)}}`;
  const env = { ...process.env, DATABASE_URL: await ownDatabase() };
  const printed = await runNode(
    ['--import', 'tsx', '--input-type=module', '--eval', programs.map(asBlock).join('\n')],
    { env },
  );
  expect(printed).toBe(programs.map(([, , output]) => output).join(''));
});
