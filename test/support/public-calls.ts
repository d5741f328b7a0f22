import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '../..');

/** The functions that a package exports and the manual names. The other exports serve only RED's own packages. */
export async function publicCalls() {
  const pages = readdirSync(join(root, 'docs')).filter(
    (name) => name.endsWith('.md') && name !== 'architecture.md',
  );
  const manual = pages.map((name) => readFileSync(join(root, 'docs', name), 'utf8')).join('\n');
  const calls = new Set<string>();
  for (const name of readdirSync(join(root, 'packages'))) {
    for (const [call, value] of Object.entries(await import(`../../packages/${name}/src/index.ts`)))
      if (typeof value === 'function' && new RegExp(`\`${call}[\`(]|\\b${call}\\(`).test(manual))
        calls.add(call);
  }
  return [...calls];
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
