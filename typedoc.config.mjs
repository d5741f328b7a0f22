import { readdirSync, readFileSync } from 'node:fs';
import { Converter } from 'typedoc';

// `npm run docs` makes the API reference from the doc comments of every public entry.

const entryPoints = readdirSync('packages').flatMap((name) =>
  Object.keys(JSON.parse(readFileSync(`packages/${name}/package.json`, 'utf8')).exports)
    .filter((entry) => !['./internal', './package.json'].includes(entry))
    .map((entry) => `packages/${name}/src/${entry}/index.ts`),
);

/** Names each module as users import it: `core/src/drizzle` becomes `@red/core/drizzle`. */
function importNames(app) {
  app.converter.on(Converter.EVENT_RESOLVE_BEGIN, ({ project }) => {
    for (const module of project.children) module.name = `@red/${module.name.replace('/src', '')}`;
  });
}

export default {
  name: 'RED',
  entryPoints,
  plugin: [importNames],
  out: 'api/reference',
  readme: 'none',
  includeVersion: true,
  disableSources: true,
  excludeExternals: true,
  excludePrivate: true,
  skipErrorChecking: true,
  // Helper types in signatures are not exported on purpose.
  validation: { notExported: false, invalidLink: true },
  treatValidationWarningsAsErrors: true,
};
