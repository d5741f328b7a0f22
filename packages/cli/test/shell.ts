import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough, Readable, Writable } from 'node:stream';
import { main } from '@red/cli';
import { inMemory } from '@red/core';
import { scratchFolder } from '../../../test/support/adapters.js';

export const words = (line) =>
  [...line.matchAll(/"([^"]*)"|(\S+)/g)].map(([, quoted, bare]) => quoted ?? bare);

export function screen(onText, columns?) {
  const stream = new Writable({
    write(chunk, _encoding, done) {
      done(
        onText(String(chunk)) instanceof Error ? Object.assign(new Error('closed'), { code: 'EPIPE' }) : null,
      );
    },
  });
  return Object.assign(stream, columns ? { isTTY: true, columns } : {});
}

/** A folder in which `red(line)` runs commands in this process. With `database: undefined`, `--db` counts. */
export function shell(files = {}, defaults: object = { database: inMemory() }) {
  const cwd = scratchFolder();
  function write(more) {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), content);
    }
  }
  write(files);

  /** `terminal` is its width; `typed` is what a person answers there, and `piped` what a pipe brings. */
  async function red(line, { terminal, typed, piped = '', onStderr, ...io } = {}) {
    const printed = { stdout: '', stderr: '', both: '' };
    const collect = (name) =>
      screen((text) => {
        printed[name] += text;
        printed.both += text;
        if (name === 'stderr') onStderr?.(text);
      }, terminal);
    const stdin = terminal
      ? Object.assign(new PassThrough(), { isTTY: true })
      : Readable.from([Buffer.from(piped)]);
    if (typed !== undefined) stdin.end(typed);
    const streams = { stdin, stdout: collect('stdout'), stderr: collect('stderr') };
    const code = await main(Array.isArray(line) ? line : words(line), {
      ...streams,
      env: { NO_COLOR: '1' },
      cwd,
      ...defaults,
      ...io,
    });
    return { code, ...printed };
  }

  /** For a command that must succeed. */
  async function done(line, options?) {
    const result = await red(line, options);
    if (result.code !== 0) throw new Error(`red ${line} exited with ${result.code}: ${result.stderr}`);
    return result;
  }
  const json = async (line) => JSON.parse((await done(`${line} --format json`)).stdout);
  return { cwd, write, red, done, json, ...defaults };
}
