import { readdirSync, readFileSync } from 'node:fs';

// `npm run docs` makes the API reference from the doc comments of every public entry.

const entryPoints = readdirSync('packages').flatMap((name) =>
  Object.keys(JSON.parse(readFileSync(`packages/${name}/package.json`, 'utf8')).exports)
    .filter((entry) => !['./internal', './package.json'].includes(entry))
    .map((entry) => `packages/${name}/src/${entry}/index.ts`),
);

export default {
  name: 'RED',
  entryPoints,
  out: 'api/reference',
  readme: 'none',
  includeVersion: true,
  disableSources: true,
  excludeExternals: true,
  excludePrivate: true,
  skipErrorChecking: true,
  // Helper types in signatures are not exported on purpose.
  validation: { notExported: false, invalidLink: true },
  treatWarningsAsErrors: true,
};
