import { readFileSync } from 'node:fs';

// Node's module hooks for the packages' sources, as compile-sources.ts has stored them.

const packages = new URL('../../packages/', import.meta.url).href;
const compiled = JSON.parse(readFileSync(process.env.RED_TEST_COMPILED_SOURCES, 'utf8'));
const codeOf = (url = '') => compiled[url.split('?')[0]];

export function resolve(specifier, context, next) {
  if (codeOf(context.parentURL) === undefined) return next(specifier, context);
  const url = specifier.startsWith('.')
    ? new URL(specifier.replace(/\.js$/, '.ts'), context.parentURL).href
    : specifier.replace(/^@red\/([^/]+)(.*)$/, `${packages}$1/src$2/index.ts`);
  return codeOf(url) === undefined ? next(specifier, context) : { url, shortCircuit: true };
}

export function load(url, context, next) {
  const source = context.importAttributes?.type === 'json' ? undefined : codeOf(url);
  return source === undefined ? next(url, context) : { format: 'module', source, shortCircuit: true };
}
