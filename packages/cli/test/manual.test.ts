import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { root } from '../../../test/support/child-process.js';
import { manualPages } from '../../../test/support/manual-pages.js';
import { buildProgram } from '../src/arguments/program.js';
import { exitCodes } from '../src/exit-codes.js';
import { shell, words } from './shell.js';

const page = (name) => readFileSync(join(root, name), 'utf8');
const manual = page('docs/reference/command.md');
const commands = buildProgram({}, {}, () => {}).commands;

/** The transcripts of a page, or of a section of the command's page, are one session in a new folder. `$ cat` shows, and here makes, a file. */
const sessions = [
  ...manual.split(/^## /m),
  ...['README.md', 'packages/cli/README.md', ...manualPages].map(page).filter((text) => text !== manual),
]
  .map((section) => ({
    title: section.split('\n')[0],
    steps: [...section.matchAll(/^```console\n(.*?)^```/gms)].flatMap(([, block]) =>
      block.split(/^\$ /m).slice(1),
    ),
  }))
  .filter(({ steps }) => steps.length > 0);

describe('the transcripts', () => {
  test.each(sessions)('of $title print what the page says', async ({ steps }) => {
    const { red, write } = shell();
    for (const step of steps) {
      const [, program, line, printed] = /^(\w+) (.*?)\n(.*)$/s.exec(step);
      if (program === 'cat') write({ [line]: printed });
      // The warehouse is open already. The test of the built command sees the folder being made.
      else
        expect((await red(line)).both.replaceAll('\r', ''), line).toBe(
          printed.replace(/^Creating a warehouse.*\n/m, ''),
        );
    }
  });
});

test.each(commands.map((command) => command.name()))(
  'the help of %s has examples that parse',
  async (name) => {
    const { stdout, code } = await shell().red(`${name} --help`);
    const examples = [...stdout.split('Examples:')[1].matchAll(/\bred ([^>&|\n]+)/g)].map(([, line]) => line);
    const chosen = [];
    for (const line of examples)
      buildProgram({}, { say() {} }, ({ command }) => chosen.push(command.name())).parse(words(line), {
        from: 'user',
      });
    expect([code, chosen]).toEqual([0, expect.arrayContaining([name])]);
  },
);

test('the manual names every command, flag and exit code', () => {
  const names = commands.flatMap((command) => [
    `red ${command.name()}`,
    ...command.options.map(({ long }) => long),
  ]);
  const codes = Object.values(exitCodes).map((code) => `| ${code} |`);
  expect(
    [...names, ...codes].filter(
      (name) => !new RegExp(`${name.replaceAll('|', '\\|')}(?![\\w-])`).test(manual),
    ),
  ).toEqual([]);
});
