import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The functions that the packages' main entries export. */
export async function publicCalls() {
  const packages = readdirSync(join(import.meta.dirname, '../../packages'));
  const entries = await Promise.all(packages.map((name) => import(`../../packages/${name}/src/index.ts`)));
  return entries.flatMap((entry) => Object.keys(entry).filter((name) => typeof entry[name] === 'function'));
}

/** An object's methods, as `prefix.method`. */
export function methodsOf(prefix, object) {
  const names = [];
  for (let at = object; at !== Object.prototype; at = Object.getPrototypeOf(at))
    names.push(...Object.getOwnPropertyNames(at));
  return names
    .filter((name) => name !== 'constructor' && typeof object[name] === 'function')
    .map((name) => `${prefix}.${name}`);
}
