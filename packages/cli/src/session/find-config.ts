import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { RedError } from '@red/core';

const names = ['red.config.ts', 'red.config.mts', 'red.config.js', 'red.config.mjs'];

/** Parent folders are not searched: a configuration is code, and must run only if the user put it here or named it. */
export function findConfig(flag: string | false | undefined, cwd: string): string | undefined {
  if (flag === false) return undefined;
  if (flag === undefined) return names.map((name) => resolve(cwd, name)).find(existsSync);
  const path = resolve(cwd, flag);
  if (existsSync(path)) return path;
  throw new RedError('CONFIG_NOT_FOUND', `There is no file ${path}. Check --config.`);
}
